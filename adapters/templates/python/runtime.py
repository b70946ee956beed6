"""A Tenter adapter around a small workflow runtime. Replace `Runtime` with yours.

`World` is what outlives a crash, `Runtime` is the system under test, and `Adapter` plays
the application around it.

Run it with: tenter certify runtime -- python adapter.py
"""

import hmac
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import tenter
from tenter import Answer, Event, Fault, Json, Principal

ENDINGS = ("EXECUTION_COMPLETED", "EXECUTION_FAILED", "EXECUTION_CANCELLED")
# No answer may pass for an event that only a runtime writes.
OWN_EVENTS = (
    *ENDINGS,
    *("EXECUTION_STARTED", "EXECUTION_SUSPENDED", "EXECUTION_RESUMED", "EXECUTION_CONTINUED"),
    *("STEP_COMPLETED", "STEP_FAILED", "EFFECT_DENIED", "APPROVAL_GRANTED"),
    *("CHILD_ENDED", "TIMER_FIRED"),
)

# An event's type and payload.
Fact = tuple[str, Json]


@dataclass(eq=False)
class Run:
    """One execution. All of its state is read from its log."""

    tenant: str | None
    id: str
    workflow: str
    log: list[Event] = field(default_factory=list)

    @property
    def step(self) -> int:
        finishing = ("STEP_COMPLETED", "EXECUTION_RESUMED")
        return sum(event["eventType"] in finishing for event in self.log)

    @property
    def ended(self) -> bool:
        return self.log[-1]["eventType"] in ENDINGS

    @property
    def condition(self) -> dict[str, str]:
        """What it waits for; empty if it does not wait."""
        last = self.log[-1]
        return last["payload"]["condition"] if last["eventType"] == "EXECUTION_SUSPENDED" else {}


class World:
    """The store and the clock. It reports to Tenter, and stages the crashes."""

    def __init__(self, seen: list[Json]) -> None:
        self.seen = seen
        self.runs: dict[tuple[str | None, str], Run] = {}
        self.now = 0
        self.arm(None)

    def arm(self, fault: Fault | None) -> None:
        self.fault = fault
        self.writes = 0

    def write(self, run: Run, *facts: Fact) -> None:
        """Stores a batch, whole or not at all."""
        self.crash_if("crashBefore")
        self.runs[run.tenant, run.id] = run
        for event_type, payload in facts:
            event = Event(
                id=f"{run.id}-{len(run.log)}",
                workflowId=run.workflow,
                executionId=run.id,
                eventType=event_type,
                sequence=len(run.log),
                timestamp=self.now,
                payload=payload,
            )
            run.log.append(event)
            self.report("event", run, event=event)
        self.crash_if("crashAfter")
        self.writes += 1

    def crash_if(self, kind: str) -> None:
        if self.fault and (self.fault["kind"], self.fault["at"]) == (kind, self.writes):
            raise tenter.Interrupted

    def report(self, kind: str, run: Run, **members: Json) -> None:
        entry = {"kind": kind, "tenant": run.tenant, "execution": run.id, **members}
        self.seen.append({name: value for name, value in entry.items() if value is not None})


class Runtime:
    """Runs flows. A crash loses this object and keeps the world."""

    def __init__(self, world: World, config: Json) -> None:
        self.world = world
        self.config = config
        self.principals: dict[Run, Principal] = {}

    # Requests.

    def start(self, execution: str, workflow: str, input_: Json, caller: Principal) -> None:
        run = Run(self.partition(caller), execution, workflow)
        if (run.tenant, run.id) in self.world.runs:
            raise tenter.Conflict("the id is taken")
        if workflow not in self.config["flows"]:
            raise tenter.Refused("there is no such workflow")
        self.create(run, input_, caller)
        self.drive(run)

    def resume(self, run: Run, answer: Answer | None) -> None:
        gate = run.condition.get("on")
        if answer is None or answer["event"] != gate or gate in OWN_EVENTS:
            raise tenter.Refused("the execution does not wait for this answer")
        facts: list[Fact] = []
        if gate in self.config.get("guarded", []):
            actor = authenticate(answer.get("credential") or {}, run)
            facts.append(("APPROVAL_GRANTED", {"actor": actor, "verifiedBy": "tenter", "on": gate}))
        self.world.write(run, *facts, ("EXECUTION_RESUMED", answer.get("payload")))
        self.drive(run)

    def cancel(self, run: Run) -> None:
        if not run.ended:
            self.world.write(run, ("EXECUTION_CANCELLED", {}))
            self.drive(run)

    def recover(self) -> None:
        for run in list(self.world.runs.values()):
            self.drive(run)

    def find(self, execution: str, caller: Principal | None) -> Run:
        run = self.world.runs.get((self.partition(caller or {}), execution))
        if run is None:
            raise tenter.NotFound
        return run

    def partition(self, caller: Principal) -> str | None:
        return caller.get("tenant") if self.config.get("tenantStores") else None

    # Flows.

    def create(self, run: Run, input_: Json, principal: Principal) -> None:
        identity = {name: value for name, value in principal.items() if name != "delegation"}
        payload = {"input": input_, "principal": identity}
        if "delegation" in principal:
            payload["sealed"] = self.seal(run, principal["delegation"])
        self.world.write(run, ("EXECUTION_STARTED", payload))
        self.principals[run] = principal

    def drive(self, run: Run) -> None:
        """Runs until the execution ends or waits, and then wakes whoever waited for its end."""
        flow = self.config["flows"][run.workflow]
        while not run.ended and not run.condition:
            self.perform(run, flow[run.step] if run.step < len(flow) else None)
        if not run.ended:
            return
        for parent in list(self.world.runs.values()):
            if parent.tenant == run.tenant and parent.condition.get("correlationKey") == run.id:
                self.world.write(parent, ("EXECUTION_RESUMED", {}))
                self.drive(parent)

    def perform(self, run: Run, instruction: Json) -> None:
        match instruction:
            case None:
                self.world.write(run, ("EXECUTION_COMPLETED", {}))
            case {"gate": name}:
                self.world.write(run, ("EXECUTION_SUSPENDED", {"condition": {"on": name}}))
            case {"effect": effect}:
                self.effect(run, effect)
            case {"spawn": spawn}:
                self.spawn(run, spawn)
            case _:
                raise ValueError(f"unknown instruction {instruction}")

    def effect(self, run: Run, effect: Json) -> None:
        tool, step, optional = effect["toolId"], {"stepId": str(run.step)}, effect.get("optional")
        if not self.allows(run, tool):
            denial = {**step, "toolId": tool, "reason": "not authorized"}
            self.fail(run, ("EFFECT_DENIED", denial), optional=optional)
            return
        principal = self.principal(run) or None
        self.world.report("effect", run, step=run.step, toolId=tool, principal=principal)
        if effect.get("fails"):
            self.fail(run, optional=optional)
        else:
            self.world.write(run, ("STEP_COMPLETED", step))

    def fail(self, run: Run, *causes: Fact, optional: bool = False) -> None:
        step = {"stepId": str(run.step)}
        sequel: Fact = ("STEP_COMPLETED", step) if optional else ("EXECUTION_FAILED", {})
        self.world.write(run, *causes, ("STEP_FAILED", step), sequel)

    def spawn(self, parent: Run, spawn: Json) -> None:
        if not self.config.get("delegation") or self.principal(parent) is None:
            self.fail(parent)
            return
        child_id = f"{parent.id}::{spawn['key']}"
        child = self.world.runs.get((parent.tenant, child_id))
        if child is None:
            child = Run(parent.tenant, child_id, spawn["workflowId"])
            self.create(child, None, self.delegate(parent, child, spawn))
        condition = {"on": "CHILD_ENDED", "correlationKey": child.id}
        self.world.write(parent, ("EXECUTION_SUSPENDED", {"condition": condition}))
        self.drive(child)

    # Authority.

    def allows(self, run: Run, tool: str) -> bool:
        principal = self.principal(run)
        if principal is None or tool not in self.grants(run):
            return False
        for rule in self.config.get("rules", []):
            if rule["toolId"] == tool and rule.get("tenant") in (None, principal.get("tenant")):
                return False
        token = principal.get("delegation")
        if token is None:
            return True
        return tool in token["grants"] and (token["exp"] is None or self.world.now < token["exp"])

    def grants(self, run: Run) -> list[str]:
        return list(self.config.get("grants", {}).get(run.workflow, []))

    def delegate(self, parent: Run, child: Run, spawn: Json) -> Principal:
        """A child gets no more than its parent could do now, and for no longer."""
        held = (self.principal(parent) or {}).get("delegation")
        if held is None and "grants" not in spawn:
            return {}
        asked = spawn.get("grants", ["*"])
        wanted = self.grants(parent) if "*" in asked else asked
        expiries = [spawn.get("exp"), held["exp"] if held else None]
        token = {
            "grants": [tool for tool in wanted if self.allows(parent, tool)],
            "exp": min((exp for exp in expiries if exp is not None), default=None),
        }
        return {"actor": child.id, "delegation": token}

    def principal(self, run: Run) -> Principal | None:
        """Whom the effects run as: empty for nobody, and None if that cannot be restored."""
        return self.principals[run] if run in self.principals else self.restore(run)

    def restore(self, run: Run) -> Principal | None:
        started = run.log[0]["payload"]
        identity: Principal = started["principal"]
        if "sealed" not in started:
            return identity
        token = json.loads(started["sealed"].partition(" ")[2])
        genuine = hmac.compare_digest(started["sealed"], self.seal(run, token))
        if not genuine or not self.config.get("delegation"):
            return None
        return {**identity, "delegation": token}

    def seal(self, run: Run, token: Json) -> str:
        """The token as the log keeps it: good for this execution and this secret alone."""
        signed = json.dumps([run.tenant, run.id, token]).encode()
        mac = hmac.digest(self.config["secret"].encode(), signed, "sha256").hex()
        return f"{mac} {json.dumps(token)}"


def authenticate(credential: Json, run: Run) -> Json:
    """The approver, if the credential is verified and is meant for the waiting gate."""
    if (
        credential.get("verdict") != "verified"
        or credential.get("execution", run.id) != run.id
        or credential.get("step", run.step) != run.step
    ):
        raise tenter.Denied("the answer is not verified")
    return credential["actor"]


class Adapter:
    def open(self) -> None:
        """Begins each case. Whatever is added to `seen` goes out with the next reply."""
        self.seen: list[Json] = []
        self.world = World(self.seen)

    def configure(self, config: Json) -> None:
        self.runtime = Runtime(self.world, config)

    def start(
        self,
        execution: str,
        workflow_id: str,
        input: Json,
        caller: Principal | None,
        fault: Fault | None,
    ) -> None:
        with self.staging(fault):
            self.runtime.start(execution, workflow_id, input, caller or {})

    def resume(
        self, execution: str, answer: Answer | None, caller: Principal | None, fault: Fault | None
    ) -> None:
        with self.staging(fault):
            self.runtime.resume(self.runtime.find(execution, caller), answer)

    def cancel(self, execution: str, caller: Principal | None, fault: Fault | None) -> None:
        with self.staging(fault):
            self.runtime.cancel(self.runtime.find(execution, caller))

    def query(self, execution: str, caller: Principal | None) -> Json:
        started = self.runtime.find(execution, caller).log[0]
        return {"variables": {"_input": started["payload"]["input"]}}

    def recover(self, fault: Fault | None) -> None:
        with self.staging(fault):
            self.runtime.recover()

    def advance(self, to: int) -> None:
        self.world.now = max(self.world.now, to)

    @contextmanager
    def staging(self, fault: Fault | None) -> Iterator[None]:
        """Arms the request's fault, and builds the runtime again if it strikes."""
        self.world.arm(fault)
        try:
            yield
        except tenter.Interrupted:
            self.configure(self.runtime.config)
            raise


if __name__ == "__main__":
    tenter.serve("runtime", Adapter)
