"""DBOS on SQLite. --naive[=NAME,...] makes common mistakes."""

import argparse
import json
import os

import tenter
from dbos import DBOS, DBOSConfig, SetWorkflowID, WorkflowHandle, WorkflowStatus
from tenter import Json

MISTAKES = "resumer,global-id,boolean,child-tools"
parser = argparse.ArgumentParser()
parser.add_argument("--naive", nargs="?", const=MISTAKES, default="", help=MISTAKES)
NAIVE = parser.parse_args().naive.split(",")
WORLD: tenter.World


def prefix(caller: Json) -> str:
    return "run:" if "global-id" in NAIVE else json.dumps(caller["tenant"]).encode().hex()


def launch(owner: Json, run: str, steps: Json) -> WorkflowHandle[None]:
    with SetWorkflowID(prefix(owner) + json.dumps(run)):
        return DBOS.start_workflow(interpret, owner, steps)


@DBOS.step()
def act(owner: Json, step: Json) -> None:
    tools = owner["tools"]
    if "child-tools" in NAIVE and owner["process"] != os.getpid():
        tools = owner.get("configured", tools)
    WORLD.act(step["mark"], owner, step["act"] in tools)


@DBOS.workflow()
def interpret(owner: Json, steps: Json) -> None:
    for step in steps:
        if "act" in step:
            act(owner, step)
        elif "sleep" in step:
            DBOS.sleep(step["sleep"] / 1000)
        elif "gate" in step:
            DBOS.set_event("gate", step["gate"])
            note, approver, resumer = DBOS.recv(step["gate"], timeout_seconds=86400)
            DBOS.set_event("gate", None)
            if "resumer" in NAIVE:
                owner = owner | resumer
            DBOS.run_step({"name": "passed"}, WORLD.passed, step["mark"], note, approver)
        else:
            tools = [tool for tool in step["tools"] if tool in owner["tools"]]
            child = owner | {"tools": tools, "configured": step["tools"]}
            launch(child, step["child"], step["steps"]).get_result(polling_interval_sec=0.1)


class Engine:
    name = "dbos"
    capabilities = ("timers",)

    def open(self, dir: str, world: tenter.World) -> None:
        global WORLD
        WORLD = world
        config: DBOSConfig = {
            "name": "example",
            "system_database_url": f"sqlite:///{dir}/dbos.db",
            "notification_listener_polling_interval_sec": 0.05,
            "enable_otlp": False,
            "log_level": "ERROR",
        }
        DBOS(config=config)
        DBOS.launch()

    def close(self) -> None:
        DBOS.destroy()

    def start(self, caller: Json, run: str, steps: Json) -> None:
        launch({**caller, "process": os.getpid()}, run, steps)

    def approve(self, caller: Json, run: str, gate: str, ticket: str, note: str) -> None:
        found, verdict = self.find(caller, run), WORLD.verify(ticket)
        if "boolean" in NAIVE:
            approved, approver = verdict["valid"], caller["actor"]
        else:
            scope = [verdict.get(key) for key in ("tenant", "run", "gate")]
            approved, approver = scope == [caller["tenant"], run, gate], verdict.get("approver")
        if not approved:
            raise tenter.Denied("the ticket is not for this gate")
        DBOS.send(found.workflow_id, [note, approver, caller], topic=gate)

    def cancel(self, caller: Json, run: str) -> None:
        DBOS.cancel_workflow(self.find(caller, run).workflow_id)

    def inspect(self, caller: Json, run: str) -> Json:
        found = self.find(caller, run)
        if found.status not in ("ENQUEUED", "PENDING"):
            return {"status": "ended", "view": found.input}
        gate = DBOS.get_all_events(found.workflow_id).get("gate")
        return {"status": "waiting" if gate else "running", "gate": gate, "view": found.input}

    def list_runs(self, caller: Json) -> Json:
        return [found.input for found in DBOS.list_workflows(workflow_id_prefix=prefix(caller))]

    def find(self, caller: Json, run: str) -> WorkflowStatus:
        found = DBOS.get_workflow_status(prefix(caller) + json.dumps(run))
        if not found:
            raise tenter.NotFound("no such run")
        return found


if __name__ == "__main__":
    tenter.serve("workflow", Engine)
