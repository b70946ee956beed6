// The Node.js helper, seen from the other end of the pipe.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";

const PRELUDE = `
  import { execFileSync, execSync, spawn, spawnSync } from "node:child_process";
  import { once } from "node:events";
  import { writeSync } from "node:fs";
  import * as tenter from "${new URL("../src/index.mjs", import.meta.url)}";
  class Store { open() {} append() {} read() { return []; } }
  class Runtime {
    seen = [];
    open() {} configure() {} start() {} resume() {} cancel() {} query() {} recover() {} advance() {}
  }`;
const READ = { op: "read", tenant: "t", execution: "e", from: 0 };
const hello = (suite = "store") => ({ op: "hello", protocol: 1, suite });

/** Pipelines the requests to a class. The result also has `replies`, without ids. */
function serve(source, requests, suite = "store") {
  const script = `${PRELUDE}\nawait tenter.serve("${suite}", ${source});`;
  const input = requests.map((request, id) => `${JSON.stringify({ id, ...request })}\n`).join("");
  const run = spawnSync(process.execPath, ["--input-type=module", "--eval", script], {
    input,
    encoding: "utf8",
  });
  const lines = run.stdout.split("\n").slice(0, -1);
  const replies = lines.map((line, position) => {
    const { id, ...reply } = JSON.parse(line);
    assert.equal(id, position);
    return reply;
  });
  return { ...run, replies };
}

test("capabilities come from methods and declarations", () => {
  const source = `class Mine extends Store {
    version = "2.1";
    capabilities = ["durable"];
    list() {} saveSnapshot() {} loadSnapshot() {}
  }`;
  const [greeting, otherSuite] = serve(source, [hello(), hello("runtime")]).replies;
  const capabilities = ["durable", "list", "snapshots"];
  assert.deepEqual(greeting.ok, { protocol: 1, name: "Mine", version: "2.1", capabilities });
  assert.equal(otherSuite.error.kind, "refused");
});

for (const [source, complaint, suite] of [
  ["class extends Store { read = null }", /lacks the method read/],
  ["class extends Store { subscribe() {} }", /lacks the method poll/],
  ["class extends Store { capabilities = ['batch'] }", /lacks the method appendBatch/],
  ["class extends Store { capabilities = ['append_only'] }", /no capability 'append_only'/],
  ["new Store()", /not an instance/],
  ["Store", /the suites are .*store/, "stor"],
]) {
  test(`a mistake stops the adapter at once: ${complaint.source}`, () => {
    const { status, replies, stderr } = serve(source, [hello()], suite);
    assert.deepEqual([status, replies], [1, []]);
    assert.match(stderr, complaint);
  });
}

test("results are wrapped as replies", () => {
  const source = `class extends Store {
    listPage({ cursor }) { return { executions: new Set("e"), nextCursor: cursor ? null : "c" }; }
    saveSnapshot() { return "ignored"; }
    loadSnapshot() {}
  }`;
  const ops = ["listPage", "saveSnapshot", "loadSnapshot"].map((op) => ({ op }));
  const { replies } = serve(source, [{ op: "listPage", cursor: "c" }, ...ops]);
  assert.deepEqual(
    replies.map(({ ok }) => ok),
    [{ executions: ["e"] }, { executions: ["e"], nextCursor: "c" }, {}, { snapshot: null }],
  );
});

test("exceptions become error kinds", () => {
  const source = `class extends Store {
    async read({ tenant }) { throw new (tenter[tenant] ?? RangeError)("why"); }
  }`;
  const names = ["Conflict", "Denied", "Refused", "Unavailable", "other"];
  const { replies, stderr } = serve(
    source,
    names.map((tenant) => ({ ...READ, tenant })),
  );
  assert.deepEqual(
    replies.map(({ error }) => error.kind),
    ["conflict", "denied", "refused", "unavailable", "internal"],
  );
  assert.equal(replies[0].error.message, "why");
  assert.match(stderr, /^RangeError: why\n +at /);
});

test("a result that is not JSON is internal", () => {
  const { replies } = serve("class extends Store { read() { return [1n]; } }", [READ, hello()]);
  assert.equal(replies[0].error.kind, "internal");
  assert.ok(replies[1].ok);
});

test("any name survives the framing", () => {
  const tenant = `\0\r\n\u2028${"\u{1f600}".repeat(50_000)}`;
  const source = "class extends Store { read({ tenant }) { return [tenant]; } }";
  const { replies } = serve(source, Array(3).fill({ ...READ, tenant }));
  assert.deepEqual(replies, Array(3).fill({ ok: { events: [tenant] } }));
});

test("stray output and input stay out of the protocol", () => {
  const source = `class extends Store {
    constructor() { super(); console.log("constructor"); }
    async open() {
      process.stdout.write("stream ");
      writeSync(process.stdout.fd, "descriptor ");
      execSync("echo execSync; cat", { stdio: "inherit" });
      execFileSync("echo", ["execFileSync"], { stdio: [0, 1, 2] });
      spawnSync("echo", ["spawnSync"], { stdio: ["pipe", "inherit"] });
      await once(spawn("echo", ["spawn"], { stdio: "inherit" }), "exit");
      console.log(execSync("echo captured", { encoding: "utf8" }));
    }
  }`;
  // More than one read takes, so that there is input left for `cat` to steal.
  const { replies, stderr } = serve(source, [{ op: "open" }, ...Array(5000).fill(READ)]);
  assert.equal(replies.length, 5001);
  assert.equal(
    stderr.trim().replace(/\s+/g, " "),
    "constructor stream descriptor execSync execFileSync spawnSync spawn captured",
  );
});

test("the end of input closes the adapter and ends the process", () => {
  const source = `class extends Store {
    timer = setInterval(() => {}, 1000);
    async close() { console.log("closed"); }
  }`;
  const { status, stderr } = serve(source, [READ]);
  assert.deepEqual([status, stderr], [0, "closed\n"]);
});

test("only the requests inside `concurrent` overlap", () => {
  const source = `class extends Store {
    running = 0;
    async read() {
      const running = ++this.running;
      await new Promise(setImmediate);
      this.running--;
      return [running];
    }
  }`;
  const together = { op: "concurrent", requests: [READ, READ] };
  const [greeting, ...replies] = serve(source, [hello(), READ, READ, together]).replies;
  const saw = (running) => ({ ok: { events: [running] } });
  assert.deepEqual(greeting.ok.capabilities, ["concurrent"]);
  assert.deepEqual(replies, [saw(1), saw(1), { ok: { replies: [saw(1), saw(2)] } }]);
});

test("a runtime's exceptions are outcomes that keep what was seen", () => {
  const source = `class extends Runtime {
    start({ execution }) {
      this.seen.push(execution);
      if (execution !== "fine") throw new tenter[execution]();
    }
  }`;
  const outcomes = Object.entries({
    fine: "done",
    Denied: "denied",
    NotFound: "notFound",
    Refused: "refused",
    Conflict: "refused",
    Interrupted: "interrupted",
  });
  const starts = outcomes.map(([execution]) => ({ op: "start", execution }));
  const [greeting, ...replies] = serve(source, [hello("runtime"), ...starts], "runtime").replies;
  assert.equal(greeting.ok.runtimeProtocol, 1);
  assert.deepEqual(
    replies,
    outcomes.map(([name, outcome]) => ({ ok: { outcome, seen: [name] } })),
  );
});

for (const [member, complaint] of [
  ["listExecutions() {}", /name it list,/],
  ["append_batch() {}", /name it appendBatch/],
  ["trunacte() {}", /name it truncate/],
  ["static list() {}", /list is static/],
  ["capabilities = []; capabilites = []", /name it capabilities/],
  ["static tenant_format = 'uuid'", /name it tenantFormat/],
]) {
  test(`a near miss is refused: ${member}`, () => {
    const { status, stderr } = serve(`class extends Store { ${member} }`, [hello()]);
    assert.equal(status, 1);
    assert.match(stderr, complaint);
  });
}

test("static declarations count, and capabilities can be declined", () => {
  const source = `class Mine extends Store {
    static capabilities = ["durable"];
    static tenantFormat = "uuid";
    without = ["concurrent", "list"];
    subscriptions = new Map();
    async open() {} listExecutions() {} settle() {}
    async *read({ tenant }) { yield tenant; }
  }`;
  const [{ ok: greeting }, read] = serve(source, [hello(), READ]).replies;
  assert.deepEqual([greeting.capabilities, greeting.tenantFormat], [["durable", "settle"], "uuid"]);
  assert.deepEqual(read.ok.events, ["t"]);
});
