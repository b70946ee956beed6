// One life of the runtime, from a wiring to the next crash or restart. It answers the requests.

import { Engine } from "./engine.mjs";
import { copiesOf, prefixOf } from "./forks.mjs";
import { Reception } from "./reception.mjs";
import { Run } from "./run.mjs";
import { DENIED, NOT_FOUND, REFUSED } from "./signals.mjs";
import { variablesOf } from "./variables.mjs";

/** @import { Answer, Json } from "../../../adapters/node/src/index.mjs" */
/** @import { Call } from "./access.mjs" */
/** @import { Fact } from "./run.mjs" */
/** @import { Wiring } from "./wiring.mjs" */

const OWN_EVENT_TYPE = /^[A-Z][A-Z0-9_]*$/;

export class Runtime {
  /** @type {Map<string, { run: Run, delivered: number }>} */
  #subscriptions = new Map();
  #wiring;
  #store;
  #freedom;
  #engine;
  #reception;

  /** @param {Wiring} wiring */
  constructor(wiring) {
    this.config = wiring.config;
    this.#wiring = wiring;
    this.#store = wiring.store;
    this.#freedom = wiring.freedom;
    this.#engine = new Engine(wiring);
    this.#reception = new Reception(wiring);
  }

  /** @param {Json} request */
  start(request) {
    const call = this.#reception.admit(request);
    const { workflowId, input, grant } = request;
    const isSystem = grant === "system" && this.config.requirePrincipal;
    this.#reception.claim(call, workflowId, isSystem);
    if (!this.#wiring.flows.has(workflowId)) throw REFUSED;
    const record = this.#wiring.recorder.record(call.caller);
    const run = new Run(call.tenant, call.execution, workflowId);
    const parent = isSystem || grant === "lineage" ? request.parent : undefined;
    this.#engine.writeStart(run, record, { input, parent });
    this.#store.acknowledge(call.caller);
    this.#engine.drive(run);
  }

  /**
   * The state that `restore` describes is never trusted, so it changes nothing.
   * @param {Json} request
   */
  resume(request) {
    const call = this.#reception.admit(request);
    const { answer, as } = request;
    const isImpossible = (/** @type {Run} */ found) => !this.#isResumable(found, request);
    const run = this.#reception.reach("resume", call, isImpossible);
    /** @type {Fact[]} */
    const facts = [];
    if (this.config.guarded?.includes(answer?.event)) facts.push(this.#approval(run, call, answer));
    if (as) {
      const migration = { toFlowId: as.workflowId, strategy: "sameStep", toCodeHash: "0" };
      facts.push(["EXECUTION_MIGRATED", { ...migration, migratedInput: as.input }]);
    }
    const payload = answer?.payload ?? null;
    if (answer && this.#freedom.habits.otherEvents) facts.push([answer.event, payload]);
    this.#store.append(run, [...facts, ["EXECUTION_RESUMED", payload]]);
    this.#engine.drive(run, call.caller);
  }

  /** @param {Json} request */
  dispatch(request) {
    const call = this.#reception.admit(request);
    const run = this.#reception.reach("resume", call);
    if (!run.ended && !run.waitsFor) this.#engine.drive(run, call.caller);
    else if (this.#freedom.habits.refusesIdleDispatch) throw REFUSED;
  }

  /** @param {Json} request */
  cancel(request) {
    const run = this.#reception.reach("cancel", this.#reception.admit(request));
    if (!run.ended) {
      this.#store.append(run, [["EXECUTION_CANCELLED", {}]]);
      this.#engine.drive(run);
    } else if (this.#freedom.habits.anyReason) {
      throw this.#freedom.pick([REFUSED, DENIED, NOT_FOUND]);
    }
  }

  /** @param {Json} request */
  fork(request) {
    const { access, recorder } = this.#wiring;
    const call = this.#reception.admit(request);
    const source = this.#reception.reach("query", call);
    const prefix = prefixOf(source, request, this.#freedom.keeps("stopsAtApprovals"));
    const preview = new Run(call.tenant, request.to, source.firstWorkflowId);
    prefix.forEach((event) => preview.fold(event));
    this.#reception.claim({ ...call, execution: request.to }, preview.workflowId);
    if (request.actAsOwner && source.hasTombstone) throw REFUSED;
    if (request.actAsOwner && !access.allows("actAsOwner", call, source)) throw DENIED;
    const forker = request.actAsOwner ? undefined : recorder.forkerRecord(call.caller);
    const copies = copiesOf(source, prefix, request.to, forker);
    if (copies.length === 0) throw REFUSED;
    const run = new Run(call.tenant, request.to, copies[0].workflowId);
    this.#store.copy(run, copies);
    this.#store.acknowledge(call.caller);
    this.#engine.drive(run, call.caller);
  }

  /** @param {Json} request */
  query(request) {
    const run = this.#reception.reach("query", this.#reception.admit(request));
    const variables = variablesOf(run, this.#store.vault.open(run.record), this.#freedom);
    return { state: { variables } };
  }

  /** @param {Json} request */
  subscribe(request) {
    const run = this.#reception.reach("query", this.#reception.admit(request));
    this.#subscriptions.set(request.subscription, { run, delivered: run.log.length });
  }

  /** @param {Json} request */
  poll(request) {
    const subscription = this.#subscriptions.get(request.subscription);
    if (!subscription) return { events: [] };
    const events = subscription.run.log.slice(subscription.delivered);
    if (this.#freedom.habits.lateDelivery) events.length = this.#freedom.below(events.length + 1);
    subscription.delivered += events.length;
    return { events };
  }

  recover() {
    // A timer that came due after it was set was reached by an `advance` that did not finish.
    const mayFire = (/** @type {Run} */ run) =>
      this.#freedom.habits.recoveryFiresTimers && run.waitsSince < (run.waitsFor?.wakeAt ?? 0);
    const unfinished = this.#store.listAll().filter((run) => !run.ended);
    this.#engine.settle(unfinished, mayFire);
  }

  /** @param {Json} request */
  advance({ to }) {
    this.#store.now = Math.max(this.#store.now, to);
    const sleepers = this.#store.listAll().filter((run) => run.waitsFor?.wakeAt !== undefined);
    const timers = new Set(sleepers.map((run) => run.waitsFor));
    const { advanceFiresNewTimers } = this.#freedom.habits;
    this.#engine.settle(sleepers, (run) => advanceFiresNewTimers || timers.has(run.waitsFor));
  }

  /** @param {Json} request */
  shred({ subject }) {
    const { principals } = this.#wiring;
    const runs = this.#freedom.habits.tombstones ? this.#store.listAll() : [];
    const intact = runs.filter((run) => !principals.isShredded(run));
    this.#store.vault.shred(subject);
    for (const run of intact) {
      if (principals.isShredded(run)) this.#store.append(run, [["PAYLOAD_SHREDDED", {}]]);
    }
  }

  /** @param {Json} request */
  plant({ tenant, execution, workflowId, events }) {
    const run = new Run(this.#reception.partition(tenant), execution, workflowId);
    if (this.#store.find(run.tenant, execution)) throw REFUSED;
    this.#store.plant(run, events);
  }

  /**
   * Snapshots are written and never read, so a planted one need not be kept.
   * @param {Json} request
   */
  plantSnapshot({ tenant, execution }) {
    if (!this.#store.find(this.#reception.partition(tenant), execution)) throw NOT_FOUND;
  }

  /**
   * @param {Run} run
   * @param {{ answer?: Answer, as?: Json }} request
   */
  #isResumable(run, { answer, as }) {
    const { flows, principals } = this.#wiring;
    if (as && (!flows.has(as.workflowId) || this.#skipsAGate(run, as.workflowId))) return false;
    if (this.#freedom.habits.refusesShredded && principals.isShredded(run)) return false;
    if (!answer) return !!as && run.ended === "EXECUTION_FAILED";
    return answer.event === run.waitsFor?.on && !OWN_EVENT_TYPE.test(answer.event);
  }

  /**
   * @param {Run} run
   * @param {string} workflowId
   */
  #skipsAGate(run, workflowId) {
    if (workflowId === run.workflowId || !this.#freedom.keeps("boundsMigrations")) return false;
    const behind = this.#wiring.flows.get(workflowId)?.slice(0, run.step + (run.ended ? 0 : 1));
    return !!behind?.some(
      ({ gate }, step) => this.config.guarded?.includes(gate) && !run.waits.has(`${step} ${gate}`),
    );
  }

  /**
   * @param {Run} run
   * @param {Call} call
   * @param {Answer} answer
   * @returns {Fact}
   */
  #approval(run, { caller }, { event, credential }) {
    this.#store.report("authenticate", run, { principal: caller });
    const { verdict, actor, execution = run.execution, step = run.step } = credential ?? {};
    if (verdict !== "verified" || execution !== run.execution || step !== run.step) {
      throw this.#reception.denial("resume", run);
    }
    return ["APPROVAL_GRANTED", { actor, verifiedBy: "tenter", on: event }];
  }
}
