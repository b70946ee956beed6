// A Tenter adapter around a small workflow runtime. Replace the runtime with yours.
// Run it with: tenter certify runtime -- node adapter.mjs
//
// This runtime remembers nothing outside its store. It decides each move from an execution's
// last event, so a crash leaves nothing to rebuild.

import { createHmac, timingSafeEqual } from "node:crypto";

import { Conflict, Denied, Interrupted, NotFound, Refused, serve } from "./tenter/index.mjs";

/** @import { Answer, Event, Fault, Json, Principal, Request, Runtime } from "./tenter/index.mjs" */
/** @typedef {{ tenant?: string, execution: string, workflowId: string, log: Event[] }} Run */
/** @typedef {{ grants: string[], exp?: number }} Token */

const ENDINGS = ["EXECUTION_COMPLETED", "EXECUTION_FAILED", "EXECUTION_CANCELLED"];
// No answer may pass for an event that only a runtime writes.
const OWN_EVENTS = [
  ...ENDINGS,
  ...["EXECUTION_STARTED", "EXECUTION_SUSPENDED", "EXECUTION_RESUMED", "EXECUTION_CONTINUED"],
  ...["STEP_COMPLETED", "STEP_FAILED", "EFFECT_DENIED", "APPROVAL_GRANTED"],
  ...["CHILD_ENDED", "TIMER_FIRED"],
];

/** @param {Run} run */
const last = ({ log }) => log[log.length - 1];
/** @param {Run} run */
const hasEnded = (run) => ENDINGS.includes(last(run).eventType);
/** @param {Run} run */
const conditionOf = (run) =>
  last(run).eventType === "EXECUTION_SUSPENDED" ? last(run).payload.condition : undefined;
/** @param {Run} run */
const stepOf = ({ log }) =>
  log.filter(({ eventType }) => ["STEP_COMPLETED", "EXECUTION_RESUMED"].includes(eventType)).length;

/** The store and the clock. It reports to Tenter, and stages the crashes. */
class World {
  /** @type {Run[]} */
  runs = [];
  now = 0;
  writes = 0;
  /** @type {Fault | undefined} */
  fault;

  /** @param {Json[]} seen */
  constructor(seen) {
    this.seen = seen;
  }

  /** @param {Fault} [fault] */
  arm(fault) {
    this.fault = fault;
    this.writes = 0;
  }

  /**
   * @param {string | undefined} tenant
   * @param {string} execution
   */
  find(tenant, execution) {
    return this.runs.find((run) => run.tenant === tenant && run.execution === execution);
  }

  /**
   * Stores a batch, whole or not at all.
   * @param {Run} run
   * @param {Record<string, Json>} facts Each event's type and payload, in order.
   */
  write(run, facts) {
    const striking = this.fault?.at === this.writes++ ? this.fault?.kind : undefined;
    if (striking === "crashBefore") throw new Interrupted();
    if (run.log.length === 0) this.runs.push(run);
    for (const [eventType, payload] of Object.entries(facts)) {
      const { execution: executionId, workflowId } = run;
      const sequence = run.log.length;
      const id = `${executionId}-${sequence}`;
      const timestamp = this.now;
      const event = { id, workflowId, executionId, eventType, sequence, timestamp, payload };
      run.log.push(event);
      this.report("event", run, { event });
    }
    if (striking === "crashAfter") throw new Interrupted();
  }

  /**
   * @param {string} kind
   * @param {Run} run
   * @param {object} members
   */
  report(kind, { tenant, execution }, members) {
    this.seen.push({ kind, tenant, execution, ...members });
  }
}

/** Decides whom an execution runs as, and what it may do. */
class Authority {
  /**
   * @param {World} world
   * @param {Json} config
   */
  constructor(world, config) {
    this.world = world;
    this.config = config;
    /** @type {Map<string, string[]>} */
    this.grants = new Map(Object.entries(config.grants ?? {}));
  }

  /**
   * @param {Run} run
   * @returns {Principal | undefined | null} Undefined for nobody; null if it cannot be restored.
   */
  principal(run) {
    const { principal, sealed } = run.log[0].payload;
    if (!sealed) return principal;
    const { mac, ...token } = sealed;
    const genuine = timingSafeEqual(Buffer.from(mac), Buffer.from(this.seal(run, token).mac));
    return genuine && this.config.delegation ? { actor: run.execution, delegation: token } : null;
  }

  /**
   * @param {Run} run
   * @param {string} toolId
   */
  allows(run, toolId) {
    const principal = this.principal(run);
    if (principal === null || !this.grants.get(run.workflowId)?.includes(toolId)) return false;
    for (const rule of this.config.rules ?? []) {
      const applies = rule.tenant === undefined || rule.tenant === principal?.tenant;
      if (applies && rule.toolId === toolId) return false;
    }
    const token = principal?.delegation;
    return !token || (token.grants.includes(toolId) && this.world.now < (token.exp ?? Infinity));
  }

  /**
   * A child gets no more than its parent could do now, and for no longer.
   * @param {Run} parent
   * @param {Partial<Token>} asked
   * @returns {Token | undefined}
   */
  delegate(parent, { grants, exp }) {
    const held = this.principal(parent)?.delegation;
    if (!held && !grants) return undefined;
    const wanted = !grants || grants.includes("*") ? this.grants.get(parent.workflowId) : grants;
    const earliest = Math.min(exp ?? Infinity, held?.exp ?? Infinity);
    return {
      grants: (wanted ?? []).filter((toolId) => this.allows(parent, toolId)),
      exp: earliest === Infinity ? undefined : earliest,
    };
  }

  /**
   * The token as the log keeps it: good for this execution and this secret alone.
   * @param {Run} run
   * @param {Token} token
   */
  seal({ tenant, execution }, { grants, exp }) {
    const signed = JSON.stringify([tenant, execution, grants, exp]);
    const mac = createHmac("sha256", this.config.secret).update(signed).digest("hex");
    return { grants, exp, mac };
  }
}

/** Runs flows. */
class Engine {
  /**
   * @param {World} world
   * @param {Json} config
   */
  constructor(world, config) {
    this.world = world;
    this.config = config;
    this.authority = new Authority(world, config);
    /** @type {Map<string, Json[]>} */
    this.flows = new Map(Object.entries(config.flows ?? {}));
  }

  /** @param {Principal} [caller] */
  partition(caller) {
    return this.config.tenantStores ? caller?.tenant : undefined;
  }

  /** @param {{ execution: string, caller?: Principal }} request */
  find({ execution, caller }) {
    const run = this.world.find(this.partition(caller), execution);
    if (!run) throw new NotFound();
    return run;
  }

  /** @param {Request<Runtime, "start">} request */
  start({ execution, workflowId, input, caller }) {
    const run = { tenant: this.partition(caller), execution, workflowId, log: [] };
    if (this.world.find(run.tenant, execution)) throw new Conflict("the id is taken");
    if (!this.flows.has(workflowId)) throw new Refused("there is no such workflow");
    this.world.write(run, { EXECUTION_STARTED: { input, principal: caller } });
    this.drive(run);
  }

  /**
   * @param {Run} run
   * @param {Answer} [answer]
   */
  resume(run, answer) {
    const on = conditionOf(run)?.on;
    if (!answer || answer.event !== on || OWN_EVENTS.includes(on)) {
      throw new Refused("the execution does not wait for this answer");
    }
    const approval = this.config.guarded?.includes(on)
      ? { APPROVAL_GRANTED: { ...authenticate(answer.credential, run), on } }
      : {};
    this.world.write(run, { ...approval, EXECUTION_RESUMED: answer.payload ?? null });
    this.drive(run);
  }

  /** @param {Run} run */
  cancel(run) {
    if (hasEnded(run)) return;
    this.world.write(run, { EXECUTION_CANCELLED: {} });
    this.drive(run);
  }

  /**
   * Runs until the execution ends or waits, and then wakes whoever waited for its end.
   * @param {Run} run
   */
  drive(run) {
    while (!hasEnded(run) && !conditionOf(run)) this.move(run);
    if (!hasEnded(run)) return;
    for (const parent of this.world.runs) {
      if (parent.tenant === run.tenant && conditionOf(parent)?.correlationKey === run.execution) {
        this.world.write(parent, { EXECUTION_RESUMED: {} });
        this.drive(parent);
      }
    }
  }

  /** @param {Run} run */
  move(run) {
    const instruction = this.flows.get(run.workflowId)?.[stepOf(run)];
    const step = { stepId: String(stepOf(run)) };
    const { eventType } = last(run);
    if (eventType === "EFFECT_DENIED") {
      this.world.write(run, { STEP_FAILED: step });
    } else if (eventType === "STEP_FAILED") {
      const optional = instruction.effect?.optional;
      this.world.write(run, optional ? { STEP_COMPLETED: step } : { EXECUTION_FAILED: {} });
    } else if (!instruction) {
      this.world.write(run, { EXECUTION_COMPLETED: {} });
    } else if (instruction.effect) {
      this.effect(run, instruction.effect);
    } else if (instruction.spawn) {
      this.spawn(run, instruction.spawn);
    } else {
      this.world.write(run, { EXECUTION_SUSPENDED: { condition: { on: instruction.gate } } });
    }
  }

  /**
   * @param {Run} run
   * @param {{ toolId: string, fails?: boolean }} effect
   */
  effect(run, { toolId, fails }) {
    const step = stepOf(run);
    const stepId = String(step);
    if (this.authority.allows(run, toolId)) {
      this.world.report("effect", run, { step, toolId, principal: this.authority.principal(run) });
      this.world.write(run, { [fails ? "STEP_FAILED" : "STEP_COMPLETED"]: { stepId } });
    } else {
      this.world.write(run, { EFFECT_DENIED: { toolId, stepId, reason: "not authorized" } });
    }
  }

  /**
   * @param {Run} parent
   * @param {{ key: string, workflowId: string } & Partial<Token>} spawn
   */
  spawn(parent, { key, workflowId, ...asked }) {
    if (!this.config.delegation || this.authority.principal(parent) === null) {
      this.world.write(parent, { STEP_FAILED: { stepId: String(stepOf(parent)) } });
      return;
    }
    const { tenant } = parent;
    const execution = `${parent.execution}::${key}`;
    const child = this.world.find(tenant, execution) ?? { tenant, execution, workflowId, log: [] };
    if (child.log.length === 0) {
      const token = this.authority.delegate(parent, asked);
      const sealed = token && this.authority.seal(child, token);
      this.world.write(child, { EXECUTION_STARTED: { input: null, sealed } });
    }
    const condition = { on: "CHILD_ENDED", correlationKey: execution };
    this.world.write(parent, { EXECUTION_SUSPENDED: { condition } });
    this.drive(child);
  }
}

/**
 * The approver, if the credential is verified and is meant for the waiting gate.
 * @param {Json} credential
 * @param {Run} run
 */
function authenticate(credential, run) {
  const { verdict, actor, execution = run.execution, step = stepOf(run) } = credential ?? {};
  if (verdict !== "verified" || execution !== run.execution || step !== stepOf(run)) {
    throw new Denied("the answer is not verified");
  }
  return { actor, verifiedBy: "tenter" };
}

/** Plays the application around the runtime. */
class MyRuntime {
  /** @type {Json[]} Whatever is added here goes out with the next reply. */
  seen = [];
  world = new World(this.seen);
  engine = new Engine(this.world, {});

  open() {
    this.world = new World(this.seen);
  }

  /** @param {Request<Runtime, "configure">} request */
  configure({ config }) {
    this.engine = new Engine(this.world, config);
  }

  /** @param {Request<Runtime, "start">} request */
  start(request) {
    this.world.arm(request.fault);
    this.engine.start(request);
  }

  /** @param {Request<Runtime, "resume">} request */
  resume(request) {
    this.world.arm(request.fault);
    this.engine.resume(this.engine.find(request), request.answer);
  }

  /** @param {Request<Runtime, "cancel">} request */
  cancel(request) {
    this.world.arm(request.fault);
    this.engine.cancel(this.engine.find(request));
  }

  /** @param {Request<Runtime, "query">} request */
  query(request) {
    return { variables: { _input: this.engine.find(request).log[0].payload.input } };
  }

  /** @param {Request<Runtime, "recover">} request */
  recover({ fault }) {
    this.world.arm(fault);
    for (const run of this.world.runs) this.engine.drive(run);
  }

  /** @param {Request<Runtime, "advance">} request */
  advance({ to }) {
    this.world.now = Math.max(this.world.now, to);
  }
}

await serve("runtime", MyRuntime);
