// A correct workflow runtime that takes every liberty the protocol allows.
// Usage: node adapter.mjs [--seed SEED] [--capabilities A,B] [FREEDOM=VALUE...]

import { parseArgs } from "node:util";

import { Application } from "./application.mjs";
import { Freedom, parsePins } from "./freedom.mjs";

/** @import { Json } from "../../../adapters/node/src/index.mjs" */

const CAPABILITIES = [
  ...["storeFailures", "timers", "continuations", "subscribe", "access", "budgets", "records"],
  ...["stamps", "codecs", "crypto", "lineage", "migrations", "restore", "dispatch", "forks"],
  "hardened",
];

const { values: options, positionals } = parseArgs({
  options: {
    seed: { type: "string", default: "0" },
    capabilities: { type: "string", default: CAPABILITIES.join() },
  },
  allowPositionals: true,
});
const capabilities = new Set(options.capabilities.split(",").filter(Boolean));
for (const name of capabilities) {
  if (!CAPABILITIES.includes(name)) throw new Error(`there is no capability ${name}`);
}
const pins = parsePins(positionals);

const HELLO = {
  protocol: 1,
  runtimeProtocol: 1,
  name: "free-runtime",
  version: "1",
  capabilities: [...capabilities, "fromALaterVersion"],
};

/** @type {Application | undefined} */
let application;

/** @param {Json} request */
function answer(request) {
  if (request.op === "hello") {
    if (request.suite === "runtime") return { ok: HELLO };
    return { error: { kind: "refused", message: "this adapter serves the runtime suite" } };
  }
  if (request.op === "open") {
    application = undefined;
    return { ok: {} };
  }
  // A case's freedoms come from its first wiring and from no earlier case, so that it replays.
  application ??= new Application(
    new Freedom(`${options.seed} ${JSON.stringify(request.config)}`, pins, capabilities),
  );
  return { ok: application.handle(request) };
}

/** @param {string} line */
function replyTo(line) {
  const request = JSON.parse(line);
  try {
    return `${JSON.stringify({ id: request.id, ...answer(request) })}\n`;
  } catch (error) {
    console.error(error);
    const internal = { kind: "internal", message: String(error) };
    return `${JSON.stringify({ id: request.id, error: internal })}\n`;
  }
}

// The package's `serve` cannot vary the shape of a reply, and makes a system call for each.
let unfinished = "";
process.stdin.setEncoding("utf8").on("data", (chunk) => {
  const lines = String(chunk).split("\n");
  lines[0] = unfinished + lines[0];
  unfinished = lines.pop() ?? "";
  process.stdout.write(lines.map(replyTo).join(""));
});
