// Keeps the standard streams for the protocol. Node.js cannot swap file descriptors, so the
// ways to reach them are redirected instead.

import childProcess from "node:child_process";
import { syncBuiltinESMExports } from "node:module";

/** @import { Json } from "./index.mjs" */

/**
 * From here on, output from this process and its children goes to standard error.
 * @returns {(text: string, done?: () => void) => void} Writes to the real standard output.
 */
export function takeStandardStreams() {
  const { stdout, stderr } = process;
  const write = stdout.write.bind(stdout);
  // The first is for whoever already holds the stream, the second for loggers that ask its `fd`.
  stdout.write = stderr.write.bind(stderr);
  Object.defineProperty(process, "stdout", { value: stderr });

  // Every asynchronous way to start a child ends in the first of these.
  divertChildren(childProcess.ChildProcess.prototype, "spawn");
  for (const name of ["spawnSync", "execSync", "execFileSync"]) divertChildren(childProcess, name);
  syncBuiltinESMExports();
  return write;
}

/**
 * @param {Json} owner
 * @param {string} name A function of `owner` that takes options with `stdio`.
 */
function divertChildren(owner, name) {
  const original = owner[name];
  owner[name] = function (/** @type {Json[]} */ ...parameters) {
    const diverted = parameters.map((parameter) =>
      parameter?.stdio ? { ...parameter, stdio: divert(parameter.stdio) } : parameter,
    );
    return original.apply(this, diverted);
  };
}

/** @param {string | Json[]} stdio */
function divert(stdio) {
  const streams = typeof stdio === "string" ? [stdio, stdio, stdio] : stdio;
  return streams.map((stream, position) => {
    const descriptor = stream === "inherit" ? position : (stream?.fd ?? stream);
    if (descriptor === 0) return "ignore";
    return descriptor === 1 ? 2 : stream;
  });
}
