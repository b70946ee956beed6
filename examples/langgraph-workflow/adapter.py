"""LangGraph on its SQLite checkpointer. --naive[=NAME,...] makes common mistakes."""

import argparse
import json
import os
import sqlite3
import threading
from collections import defaultdict
from typing import TypedDict

import tenter
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, StateSnapshot, interrupt
from langsmith import configure
from tenter import Json

MISTAKES = "resumer,global-id,boolean,child-tools"
parser = argparse.ArgumentParser()
parser.add_argument("--naive", nargs="?", const=MISTAKES, default="", help=MISTAKES)
NAIVE = parser.parse_args().naive.split(",")


class State(TypedDict):
    run: str
    owner: Json
    steps: Json
    at: int
    approval: Json


def thread_id(caller: Json, run: str) -> str:
    return json.dumps([run] if "global-id" in NAIVE else [caller["tenant"], run])


def config(thread: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread}, "recursion_limit": 1000}


def gate_of(state: StateSnapshot) -> str | None:
    return state.interrupts[0].value.get("gate") if state.interrupts else None


class Engine:
    name = "langgraph"

    def open(self, dir: str, world: tenter.World) -> None:
        configure(enabled=False)
        self.world = world
        self.locks: dict[str, threading.RLock] = defaultdict(threading.RLock)
        self.ended: dict[str, threading.Event] = defaultdict(threading.Event)
        saver = SqliteSaver(sqlite3.connect(f"{dir}/checkpoints.db", check_same_thread=False))
        graph = StateGraph(State).add_node("step", self.step)
        for node in START, "step":
            graph.add_conditional_edges(node, lambda s: "step" if s["steps"][s["at"] :] else END)
        self.graph = graph.compile(saver)
        with saver.cursor() as cursor:
            threads = cursor.execute("select distinct thread_id from checkpoints").fetchall()
        for (thread,) in threads:
            threading.Thread(target=self.drive, args=[thread, None], daemon=True).start()

    def step(self, state: State) -> Json:
        step, owner, run = state["steps"][state["at"]], state["owner"], state["run"]
        if "act" in step:
            tools = owner["tools"]
            if "child-tools" in NAIVE and owner["process"] != os.getpid():
                tools = owner.get("configured", tools)
            self.world.act(step["mark"], owner, step["act"] in tools, run)
        elif "child" in step:
            interrupt(step)
        elif state["approval"]:
            note, approver = state["approval"]
            self.world.passed(step["mark"], note, approver, run)
        else:
            return {"approval": interrupt(step)}
        return {"at": state["at"] + 1, "approval": None}

    def drive(self, thread: str, command: Json) -> None:
        """Runs a thread up to a gate or its end. A child is a thread of its own."""
        with self.locks[thread]:
            self.graph.invoke(command, config(thread), durability="sync")
            state = self.graph.get_state(config(thread))
        if not state.next:
            self.ended[thread].set()
        elif not gate_of(state):
            threading.Thread(target=self.await_child, args=[thread, state], daemon=True).start()

    def await_child(self, thread: str, state: StateSnapshot) -> None:
        step, owner = state.interrupts[0].value, state.values["owner"]
        tools = [tool for tool in step["tools"] if tool in owner["tools"]]
        child = owner | {"tools": tools, "configured": step["tools"]}
        self.start(child, step["child"], step["steps"])
        self.ended[thread_id(owner, step["child"])].wait()
        self.drive(thread, Command(resume={state.interrupts[0].id: True}))

    def start(self, caller: Json, run: str, steps: Json) -> None:
        thread, owner = thread_id(caller, run), {"process": os.getpid(), **caller}
        with self.locks[thread]:
            if not self.graph.get_state(config(thread)).created_at:
                self.drive(thread, State(run=run, owner=owner, steps=steps, at=0, approval=None))

    def approve(self, caller: Json, run: str, gate: str, ticket: str, note: str) -> None:
        thread, verdict = thread_id(caller, run), self.world.verify(ticket)
        if "boolean" in NAIVE:
            approved, approver = verdict["valid"], caller["actor"]
        else:
            scope = [verdict.get(key) for key in ("tenant", "run", "gate")]
            approved, approver = scope == [caller["tenant"], run, gate], verdict.get("approver")
        with self.locks[thread]:
            state = self.find(caller, run)
            if not approved or gate_of(state) != gate:
                raise tenter.Denied("the ticket does not open a gate at which the run waits")
            update = {"owner": state.values["owner"] | caller} if "resumer" in NAIVE else None
            self.drive(thread, Command(resume=[note, approver], update=update))

    def cancel(self, caller: Json, run: str) -> None:
        thread = thread_id(caller, run)
        with self.locks[thread]:
            last = len(self.find(caller, run).values["steps"])
            self.graph.update_state(config(thread), {"at": last}, as_node="step")
        self.ended[thread].set()

    def fork(self, caller: Json, run: str, to: str) -> None:
        original = self.find(caller, run).values
        self.start(caller, to, original["steps"][original["at"] :])

    def inspect(self, caller: Json, run: str) -> Json:
        state = self.find(caller, run)
        going = state.values["steps"][state.values["at"] :]
        status = "waiting" if state.interrupts else "running" if going else "ended"
        return {"status": status, "gate": gate_of(state), "view": state.values}

    def find(self, caller: Json, run: str) -> StateSnapshot:
        state = self.graph.get_state(config(thread_id(caller, run)))
        if not state.values:
            raise tenter.NotFound("no such run")
        return state


if __name__ == "__main__":
    tenter.serve("workflow", Engine)
