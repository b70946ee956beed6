// The adapter's main loop.

import { internal, Session } from "./session.mjs";
import { takeStandardStreams } from "./streams.mjs";
import { SUITES } from "./suites.mjs";

/** @type {typeof import("./index.mjs").serve} */
export const serve = async (suite, Adapter) => {
  if (!Object.hasOwn(SUITES, suite)) {
    const suites = Object.keys(SUITES).join(", ");
    throw new TypeError(`there is no suite '${suite}'; the suites are ${suites}`);
  }
  if (typeof Adapter !== "function") {
    throw new TypeError("serve takes the adapter's class, not an instance of it");
  }
  const write = takeStandardStreams();
  const adapter = new Adapter();
  const session = new Session(suite, adapter);

  // Lines are split here because `readline` also ends one at U+2028.
  let unfinished = "";
  for await (const chunk of process.stdin.setEncoding("utf8")) {
    const lines = chunk.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    for (const line of lines) {
      const request = JSON.parse(line);
      // Each reply goes out at once: held back, it would take the blame for a later crash.
      const answered = session.answer(request).then((reply) => write(encode(request.id, reply)));
      // Only a workflow's requests overlap.
      if (suite !== "workflow") await answered;
    }
  }

  await adapter.close?.();
  await new Promise((flushed) => write("", () => flushed(undefined)));
  // A connection pool or a timer would otherwise keep the process alive.
  return process.exit();
};

/**
 * @param {number} id
 * @param {import("./session.mjs").Reply} reply
 */
function encode(id, reply) {
  try {
    return `${JSON.stringify({ id, ...reply })}\n`;
  } catch (error) {
    return `${JSON.stringify({ id, ...internal(error) })}\n`;
  }
}
