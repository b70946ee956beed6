// Runs flows. Each move follows from the log alone, so a crash may fall between any two events.

import { Run } from "./run.mjs";
import { REFUSED, STORE_FAILED } from "./signals.mjs";
import { variablesOf } from "./variables.mjs";

/** @import { Json, Principal } from "../../../adapters/node/src/index.mjs" */
/** @import { Acting } from "./principals.mjs" */
/** @import { Amounts, Condition, Fact } from "./run.mjs" */
/** @import { Wiring } from "./wiring.mjs" */
/** @typedef {{ toolId: string, optional?: boolean, fails?: boolean, cost?: Amounts }} Effect */

const STAMP = { schema: "1.23.0" };

export class Engine {
  /** @type {Run[]} The executions that may still move in this request. */
  #agenda = [];
  /** @type {(run: Run) => boolean} */
  #mayFire = () => false;
  /** @type {Map<Run, Acting>} Whom each execution runs as, until it next waits. */
  #acting = new Map();
  #wiring;
  #store;
  #freedom;

  /** @param {Wiring} wiring */
  constructor(wiring) {
    this.#wiring = wiring;
    this.#store = wiring.store;
    this.#freedom = wiring.freedom;
  }

  /**
   * @param {Run} run
   * @param {Json} record
   * @param {object} members The rest of the payload.
   */
  writeStart(run, record, members) {
    const name = this.#freedom.declares("records") ? "principal" : "startedBy";
    const payload = { ...members, [name]: this.#wiring.recorder.stored(record) };
    const stamp = this.#freedom.declares("stamps") ? STAMP : undefined;
    this.#store.append(run, [["EXECUTION_STARTED", payload, stamp]]);
  }

  /**
   * Works until this execution, and whatever it starts or wakes, has ended or waits.
   * @param {Run} run
   * @param {Principal} [caller]
   */
  drive(run, caller) {
    this.#acting.clear();
    if (!run.waitsFor) this.#acting.set(run, this.#wiring.principals.rehydrate(run, caller));
    this.#work([run], () => false);
  }

  /**
   * As `drive`, for several executions and without a caller.
   * @param {Run[]} runs
   * @param {(run: Run) => boolean} mayFire Whether this request fires a timer that is due.
   */
  settle(runs, mayFire) {
    this.#acting.clear();
    this.#work(runs, mayFire);
  }

  /**
   * @param {Run[]} runs
   * @param {(run: Run) => boolean} mayFire
   */
  #work(runs, mayFire) {
    this.#agenda = runs;
    this.#mayFire = mayFire;
    while (runs.length > 0) {
      const index = this.#nextIndex();
      if (!this.#attempt(runs[index])) runs.splice(index, 1);
    }
  }

  /** @param {Run} run */
  #actingFor(run) {
    const acting = this.#acting.get(run) ?? this.#wiring.principals.rehydrate(run);
    this.#acting.set(run, acting);
    return acting;
  }

  #nextIndex() {
    const { order } = this.#freedom.habits;
    if (order === "oldest") return 0;
    return order === "newest" ? this.#agenda.length - 1 : this.#freedom.below(this.#agenda.length);
  }

  /** @param {Run} run */
  #schedule(run) {
    if (!this.#agenda.includes(run)) this.#agenda.push(run);
  }

  /** @param {Run} run */
  #attempt(run) {
    try {
      return this.#move(run);
    } catch (signal) {
      if (signal !== STORE_FAILED || this.#freedom.habits.afterStoreFailure !== "skip") throw signal;
      return false;
    }
  }

  /**
   * @param {Run} run
   * @returns {boolean} Whether it moved.
   */
  #move(run) {
    if (run.ended) {
      this.#scheduleWaiters(run);
      return false;
    }
    if (run.waitsFor && !run.failing) return this.#wake(run, run.waitsFor);
    const instruction = this.#instruction(run);
    if (!instruction) this.#store.append(run, [["EXECUTION_COMPLETED", {}]]);
    else if (run.failing) this.#fail(run, instruction.effect?.optional);
    else if (instruction.effect) this.#effect(run, instruction.effect);
    else if (instruction.spawn) this.#spawn(run, instruction.spawn);
    else if ("continue" in instruction) this.#continue(run, instruction.continue);
    else if ("gate" in instruction) this.#suspend(run, { on: instruction.gate });
    else this.#suspend(run, { on: "TIMER_FIRED", wakeAt: this.#store.now + instruction.timer });
    return true;
  }

  /** @param {Run} run */
  #instruction({ workflowId, step }) {
    return this.#wiring.flows.get(workflowId)?.[step];
  }

  /**
   * A fork's log names the child of the execution that it was copied from.
   * @param {Run} run
   */
  #awaitedChild(run) {
    const named = run.waitsFor?.correlationKey;
    if (named === undefined || this.#freedom.habits.forkAwaits === "originalChild") return named;
    const spawn = this.#instruction(run)?.spawn;
    return spawn ? run.childId(spawn.key) : named;
  }

  /**
   * @param {Run} child
   * @returns {boolean}
   */
  #hasEnded({ tenant, execution, chain, ended }) {
    if (ended !== "EXECUTION_CONTINUED" || !this.#freedom.keeps("awaitsChains")) return !!ended;
    const next = `${chain?.chainId ?? execution}~${(chain?.generation ?? 0) + 1}`;
    const successor = this.#store.find(tenant, next);
    return !successor || this.#hasEnded(successor);
  }

  /** @param {Run} child */
  #scheduleWaiters({ tenant, execution: own, chain }) {
    const execution = chain?.chainId ?? own;
    if (!execution.includes("::")) return;
    for (const run of this.#store.list(tenant)) {
      if (this.#awaitedChild(run) === execution) this.#schedule(run);
    }
  }

  /**
   * @param {Run} run
   * @param {Condition} condition
   */
  #wake(run, { wakeAt = Infinity, correlationKey }) {
    const awaited = this.#awaitedChild(run);
    const child = awaited === undefined ? undefined : this.#store.find(run.tenant, awaited);
    if (!child && awaited !== correlationKey) {
      this.#spawn(run, this.#instruction(run).spawn);
      return true;
    }
    const isOver = child ? this.#hasEnded(child) : wakeAt <= this.#store.now && this.#mayFire(run);
    if (!isOver) return false;
    /** @type {Fact[]} */
    const facts = [["EXECUTION_RESUMED", {}]];
    if (correlationKey === undefined && this.#freedom.habits.otherEvents) {
      facts.unshift(["TIMER_FIRED", { wakeAt }]);
    }
    this.#store.append(run, facts);
    return true;
  }

  /**
   * @param {Run} run
   * @param {Condition} condition
   */
  #suspend(run, condition) {
    this.#store.append(run, [["EXECUTION_SUSPENDED", { condition }]]);
    this.#acting.delete(run);
    const { config, recorder } = this.#wiring;
    if (!config.snapshots && !this.#freedom.habits.snapshots) return;
    const variables = variablesOf(run, recorder.stored(run.record), this.#freedom);
    this.#store.snapshot(run, { variables });
  }

  /**
   * Writes whatever the log still lacks of the present step's failure.
   * @param {Run} run
   * @param {boolean} [optional]
   * @param {Fact} [cause]
   */
  #fail(run, optional, cause) {
    const step = { stepId: String(run.step) };
    const facts = cause ? [cause] : [];
    if (run.failing !== "failed") facts.push(["STEP_FAILED", step]);
    facts.push(optional ? ["STEP_COMPLETED", step] : ["EXECUTION_FAILED", {}]);
    this.#store.append(run, facts);
  }

  /**
   * @param {Run} run
   * @param {Effect} effect
   */
  #effect(run, { toolId, optional, fails, cost }) {
    const { otherEvents, budgetFirst } = this.#freedom.habits;
    if (otherEvents) this.#store.append(run, [["STEP_STARTED", { stepId: String(run.step) }]]);
    const obstacle = budgetFirst
      ? (this.#trip(run) ?? this.#denial(run, toolId))
      : (this.#denial(run, toolId) ?? this.#trip(run));
    if (!obstacle) {
      const principal = this.#wiring.authority.shown(run, this.#actingFor(run).principal);
      this.#store.report("effect", run, { step: run.step, toolId, principal });
    }
    if (obstacle || fails) this.#fail(run, optional, obstacle);
    else this.#store.append(run, this.#completion(String(run.step), cost));
  }

  /**
   * @param {Run} run
   * @param {string} toolId
   * @returns {Fact | undefined}
   */
  #denial(run, toolId) {
    const { principal, isLost } = this.#actingFor(run);
    if (!isLost && this.#wiring.authority.allows(run, principal, toolId)) return undefined;
    return ["EFFECT_DENIED", { toolId, stepId: String(run.step), reason: "not authorized" }];
  }

  /**
   * @param {Run} run
   * @returns {Fact | undefined}
   */
  #trip(run) {
    const level = this.#wiring.budgets.spentLevel(run);
    return level && ["QUOTA_EXCEEDED", { stepId: String(run.step), reason: "spent", level }];
  }

  /**
   * @param {string} stepId
   * @param {Amounts} [cost]
   * @returns {Fact[]}
   */
  #completion(stepId, cost) {
    const isInStep = this.#freedom.habits.metering === "inStep";
    if (!cost || isInStep) return [["STEP_COMPLETED", { stepId, cost }]];
    return [
      ["RESOURCE_METERED", cost],
      ["STEP_COMPLETED", { stepId }],
    ];
  }

  /**
   * Starting the child and waiting for it are two moves, so the child may run in between.
   * @param {Run} parent
   * @param {{ key: string, workflowId: string, grants?: string[], exp?: number }} spawn
   */
  #spawn(parent, spawn) {
    const { principal, isLost } = this.#actingFor(parent);
    if (!this.#wiring.config.delegation || isLost) return this.#fail(parent);
    const execution = parent.childId(spawn.key);
    const existing = this.#store.find(parent.tenant, execution);
    if (existing) {
      this.#suspend(parent, { on: "CHILD_ENDED", correlationKey: execution });
      return this.#schedule(existing);
    }
    const child = new Run(parent.tenant, execution, spawn.workflowId);
    const record = this.#wiring.authority.delegate(parent, principal, execution, spawn);
    if (parent.waitsFor) this.#acting.delete(parent);
    const [input, ceilings] = [this.#inputFrom(parent), parent.ceilingsBelow];
    this.writeStart(child, record, { input, ceilings, parent: parent.execution });
    this.#schedule(child);
  }

  /**
   * @param {Run} run
   * @param {string} workflowId
   */
  #continue(run, workflowId) {
    const chainId = run.chain?.chainId ?? run.execution;
    const generation = (run.chain?.generation ?? 0) + 1;
    const successorId = `${chainId}~${generation}`;
    if (this.#store.find(run.tenant, successorId)) {
      const payload = { successorId, chainId, generation };
      return this.#store.append(run, [["EXECUTION_CONTINUED", payload]]);
    }
    const record = this.#inheritance(run);
    if (record === undefined) return this.#fail(run);
    const successor = new Run(run.tenant, successorId, workflowId);
    const chain = { chainId, generation, continuedFrom: run.execution, carried: [...run.costs] };
    const parent = this.#freedom.habits.successorKeepsParent ? run.parent : undefined;
    const [input, ceilings] = [this.#inputFrom(run), run.ceilingsBelow];
    this.writeStart(successor, record, { ...chain, parent, input, ceilings });
    this.#schedule(successor);
  }

  /**
   * The record of a successor, if there can be one. A legacy log hands on whom it runs as.
   * @param {Run} run
   */
  #inheritance(run) {
    const { principal, isLegacy } = this.#actingFor(run);
    // The tombstone would stay behind.
    if (run.hasTombstone && this.#freedom.declares("hardened")) return undefined;
    try {
      return isLegacy ? this.#wiring.recorder.record(principal) : run.record;
    } catch (signal) {
      if (signal !== REFUSED) throw signal;
      return undefined;
    }
  }

  /** @param {Run} run */
  #inputFrom(run) {
    return this.#freedom.habits.passesInputOn ? (run.input ?? null) : null;
  }
}
