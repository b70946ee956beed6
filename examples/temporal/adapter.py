"""A Temporal client and worker for the server at ADDRESS. --naive[=NAME,...] makes mistakes."""

import argparse
import asyncio
import json
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta

import tenter
from temporalio import activity, workflow
from temporalio.client import Client, WorkflowExecutionStatus, WorkflowHandle
from temporalio.common import RetryPolicy, WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import Worker
from tenter import Json

MISTAKES = "resumer,global-id,boolean,child-tools"
parser = argparse.ArgumentParser()
parser.add_argument("address")
parser.add_argument("--naive", nargs="?", const=MISTAKES, default="", help=MISTAKES)
ARGUMENTS = parser.parse_args()
NAIVE = ARGUMENTS.naive.split(",")
# The server hands a dead worker's task to another only after these timeouts.
TIMEOUT = timedelta(seconds=2)
ACTIVITY: Json = {"start_to_close_timeout": TIMEOUT, "retry_policy": RetryPolicy(TIMEOUT / 20, 1)}


def workflow_id(space: str, caller: Json, run: str) -> str:
    return json.dumps([space, run] if "global-id" in NAIVE else [space, caller["tenant"], run])


def options(space: str, owner: Json, run: str, steps: Json) -> Json:
    return {
        "args": [owner, steps],
        "id": workflow_id(space, owner, run),
        "id_reuse_policy": WorkflowIDReusePolicy.REJECT_DUPLICATE,
        "task_queue": space,
        "task_timeout": TIMEOUT,
        "memo": {"steps": steps},
    }


@workflow.defn(sandboxed=False)
class Interpret:
    def __init__(self) -> None:
        self.approvals: dict[str, Json] = {}

    @workflow.signal
    def approve(self, gate: str, approval: Json) -> None:
        self.approvals.setdefault(gate, approval)

    @workflow.run
    async def run(self, owner: Json, steps: Json) -> None:
        for step in steps:
            if "act" in step:
                await workflow.execute_activity("act", args=[owner, step], **ACTIVITY)
            elif "sleep" in step:
                await workflow.sleep(step["sleep"] / 1000)
            elif "gate" in step:
                note, approver, resumer = await self.wait_at(step["gate"])
                if "resumer" in NAIVE:
                    owner = owner | resumer
                await workflow.execute_activity("passed", args=[step, note, approver], **ACTIVITY)
            else:
                tools = [tool for tool in step["tools"] if tool in owner["tools"]]
                child = owner | {"tools": tools, "configured": step["tools"]}
                how = options(workflow.info().task_queue, child, step["child"], step["steps"])
                await workflow.execute_child_workflow("Interpret", **how)

    async def wait_at(self, gate: str) -> Json:
        workflow.upsert_memo({"gate": gate})
        await workflow.wait_condition(lambda: gate in self.approvals)
        workflow.upsert_memo({"gate": None})
        return self.approvals[gate]


class Engine:
    name = "temporal"
    capabilities = ("timers",)

    async def open(self, space: str, world: tenter.World) -> None:
        self.space, self.world, self.threads = space, world, ThreadPoolExecutor(200)
        asyncio.get_running_loop().set_default_executor(self.threads)
        self.client = await Client.connect(ARGUMENTS.address)
        worker = Worker(
            self.client,
            task_queue=space,
            workflows=[Interpret],
            activities=[self.act, self.passed],
            activity_executor=self.threads,
            sticky_queue_schedule_to_start_timeout=TIMEOUT / 2,
        )
        self.working = asyncio.create_task(worker.run())

    @activity.defn
    def act(self, owner: Json, step: Json) -> None:
        tools = owner["tools"]
        if "child-tools" in NAIVE and owner["process"] != os.getpid():
            tools = owner.get("configured", tools)
        self.world.act(step["mark"], owner, step["act"] in tools)

    @activity.defn
    def passed(self, step: Json, note: str, approver: str) -> None:
        self.world.passed(step["mark"], note, approver)

    async def start(self, caller: Json, run: str, steps: Json) -> None:
        how = options(self.space, {**caller, "process": os.getpid()}, run, steps)
        try:
            await self.client.start_workflow("Interpret", **how)
        except WorkflowAlreadyStartedError:
            raise tenter.Conflict("the run exists") from None

    async def approve(self, caller: Json, run: str, gate: str, ticket: str, note: str) -> None:
        verdict = await asyncio.to_thread(self.world.verify, ticket)
        if "boolean" in NAIVE:
            approved, approver = verdict["valid"], caller["actor"]
        else:
            scope = [verdict.get(key) for key in ("tenant", "run", "gate")]
            approved, approver = scope == [caller["tenant"], run, gate], verdict.get("approver")
        if not approved:
            raise tenter.Denied("the ticket is not for this gate")
        with self.handle(caller, run) as handle:
            await handle.signal("approve", args=[gate, [note, approver, caller]])

    async def cancel(self, caller: Json, run: str) -> None:
        with self.handle(caller, run) as handle:
            await handle.terminate()

    async def inspect(self, caller: Json, run: str) -> Json:
        with self.handle(caller, run) as handle:
            found = await handle.describe()
        memo = dict(await found.memo())
        if found.status != WorkflowExecutionStatus.RUNNING:
            return {"status": "ended", "view": memo}
        gate = memo.get("gate")
        return {"status": "waiting" if gate else "running", "gate": gate, "view": memo}

    @contextmanager
    def handle(self, caller: Json, run: str) -> Iterator[WorkflowHandle[Json, Json]]:
        try:
            yield self.client.get_workflow_handle(workflow_id(self.space, caller, run))
        except RPCError as error:
            if error.status == RPCStatusCode.NOT_FOUND:
                raise tenter.NotFound("no such run") from None
            raise


if __name__ == "__main__":
    tenter.serve("workflow", Engine)
