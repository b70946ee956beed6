"""A Tenter adapter for a workflow engine. Replace the few lines of engine with calls to yours.

Run it with: tenter certify workflow -- python adapter.py
"""

import json
import sqlite3
import threading
import time

import tenter
from tenter import Json


class Engine:
    capabilities = ("timers",)

    def open(self, dir: str, world: tenter.World) -> None:
        self.world, self.changed = world, threading.Condition()
        self.db = sqlite3.connect(f"{dir}/runs.db", check_same_thread=False, isolation_level=None)
        self.db.execute("pragma synchronous = off")
        self.db.execute("create table if not exists runs (tenant, id, state, unique (tenant, id))")
        rows = self.db.execute("select state from runs").fetchall()
        self.runs = {(run["tenant"], run["id"]): run for run in (json.loads(r) for (r,) in rows)}
        for run in list(self.runs.values()):
            if run["status"] != "ended":
                threading.Thread(target=self.interpret, args=[run], daemon=True).start()

    def start(self, caller: Json, run: str, steps: Json) -> None:
        new = {**caller, "id": run, "steps": steps, "at": 0, "status": "running"}
        with self.changed:
            if self.runs.setdefault((caller["tenant"], run), new) is new:
                self.save(new)
                threading.Thread(target=self.interpret, args=[new], daemon=True).start()

    def approve(self, caller: Json, run: str, gate: str, ticket: str, note: str) -> None:
        found, verdict = self.find(caller, run), self.world.verify(ticket)
        if [verdict.get(key) for key in ("tenant", "run", "gate")] != [found["tenant"], run, gate]:
            raise tenter.Denied("the ticket is not for this gate")
        self.save(found, **{f"approval {gate}": [note, verdict["approver"]]})

    def cancel(self, caller: Json, run: str) -> None:
        self.save(self.find(caller, run), status="ended", gate=None)

    def inspect(self, caller: Json, run: str) -> Json:
        with self.changed:
            found = self.find(caller, run)
            return {"status": found["status"], "gate": found.get("gate"), "view": dict(found)}

    def interpret(self, run: Json) -> None:
        while run["status"] != "ended" and run["at"] < len(run["steps"]):
            step = run["steps"][run["at"]]
            if "act" in step:
                self.world.act(step["mark"], run, step["act"] in run["tools"])
            elif "sleep" in step:
                time.sleep(step["sleep"] / 1000)
            elif "gate" in step:
                self.wait_at(run, step)
            else:
                self.await_child(run, step)
            self.save(run, at=run["at"] + 1)
        self.save(run, status="ended")

    def wait_at(self, run: Json, step: Json) -> None:
        approval = f"approval {step['gate']}"
        with self.changed:
            self.save(run, status="waiting", gate=step["gate"])
            self.changed.wait_for(lambda: approval in run or run["status"] == "ended")
            self.save(run, status="running", gate=None)
            if run["status"] == "ended":
                return
        self.world.passed(step["mark"], *run[approval])

    def await_child(self, run: Json, step: Json) -> None:
        tools = [tool for tool in step["tools"] if tool in run["tools"]]
        child = {"tenant": run["tenant"], "actor": run["actor"], "tools": tools}
        self.start(child, step["child"], step["steps"])
        with self.changed:
            self.changed.wait_for(lambda: self.find(run, step["child"])["status"] == "ended")

    def find(self, caller: Json, run: str) -> Json:
        if (caller["tenant"], run) not in self.runs:
            raise tenter.NotFound("no such run")
        return self.runs[caller["tenant"], run]

    def save(self, run: Json, **changes: Json) -> None:
        with self.changed:
            if run["status"] != "ended":
                run |= changes
                row = run["tenant"], run["id"], json.dumps(run)
                self.db.execute("replace into runs values (?, ?, ?)", row)
            self.changed.notify_all()


if __name__ == "__main__":
    tenter.serve("workflow", Engine)
