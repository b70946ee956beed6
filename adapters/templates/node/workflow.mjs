// A Tenter adapter for a workflow engine. Replace the few lines of engine with calls to yours.
//
// Run it with: tenter certify workflow -- node adapter.mjs

import { EventEmitter, once } from "node:events";
import { appendFileSync, readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { Denied, NotFound, serve, World } from "./tenter/index.mjs";

/** @import { Json } from "./tenter/index.mjs" */

const key = (/** @type {Json} */ { tenant }, /** @type {string} */ id) => JSON.stringify([tenant, id]);

class Engine {
  capabilities = ["timers"];
  /** @type {Map<string, Json>} */
  runs = new Map();
  changes = new EventEmitter().setMaxListeners(0);
  world = new World("");
  journal = "";

  /** @param {Json} request */
  open({ dir, world }) {
    [this.world, this.journal] = [world, `${dir}/journal`];
    // A kill may have cut the last line short.
    appendFileSync(this.journal, "\n");
    const lines = readFileSync(this.journal, "utf8").split("\n").filter((line) => line.endsWith(";"));
    for (const run of lines.map((line) => JSON.parse(line.slice(0, -1)))) this.runs.set(key(run, run.id), run);
    for (const run of this.runs.values()) this.interpret(run);
  }

  /** @param {Json} request */
  start({ caller, run: id, steps }) {
    if (this.runs.has(key(caller, id))) return;
    const run = { ...caller, id, steps, at: 0, status: "running", approvals: {} };
    this.runs.set(key(caller, id), run);
    this.save(run, {});
    this.interpret(run);
  }

  /** @param {Json} request */
  async approve({ caller, run: id, gate, ticket, note }) {
    const [run, verdict] = [this.find(caller, id), await this.world.verify(ticket)];
    if (verdict.tenant !== run.tenant || verdict.run !== id || verdict.gate !== gate) {
      throw new Denied("the ticket is not for this gate");
    }
    this.save(run, { approvals: { ...run.approvals, [gate]: { note, approver: verdict.approver } } });
  }

  /** @param {Json} request */
  cancel({ caller, run }) {
    this.save(this.find(caller, run), { status: "ended", gate: undefined });
  }

  /** @param {Json} request */
  inspect({ caller, run: id }) {
    const run = this.find(caller, id);
    return { status: run.status, gate: run.gate, view: run };
  }

  /** @param {Json} run */
  async interpret(run) {
    while (run.status !== "ended" && run.at < run.steps.length) {
      const step = run.steps[run.at];
      if ("act" in step) await this.world.act(step.mark, run, run.tools.includes(step.act));
      else if ("sleep" in step) await setTimeout(step.sleep);
      else if ("gate" in step) await this.waitAt(run, step);
      else await this.awaitChild(run, step);
      this.save(run, { at: run.at + 1 });
    }
    this.save(run, { status: "ended" });
  }

  /** @type {(run: Json, step: Json) => Promise<void>} */
  async waitAt(run, { gate, mark }) {
    this.save(run, { status: "waiting", gate });
    while (!Object.hasOwn(run.approvals, gate) && run.status !== "ended") await once(this.changes, "change");
    if (run.status === "ended") return;
    this.save(run, { status: "running", gate: undefined });
    await this.world.passed(mark, run.approvals[gate].note, run.approvals[gate].approver);
  }

  /** @type {(run: Json, step: Json) => Promise<void>} */
  async awaitChild(run, { child, tools, steps }) {
    const held = tools.filter((/** @type {string} */ tool) => run.tools.includes(tool));
    this.start({ caller: { tenant: run.tenant, actor: run.actor, tools: held }, run: child, steps });
    while (this.find(run, child).status !== "ended") await once(this.changes, "change");
  }

  /** @type {(caller: Json, id: string) => Json} */
  find(caller, id) {
    if (!this.runs.has(key(caller, id))) throw new NotFound("no such run");
    return this.runs.get(key(caller, id));
  }

  /** @type {(run: Json, changes: object) => void} */
  save(run, changes) {
    if (run.status === "ended") return;
    appendFileSync(this.journal, `${JSON.stringify(Object.assign(run, changes))};\n`);
    this.changes.emit("change");
  }
}

await serve("workflow", Engine);
