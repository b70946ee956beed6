// Runs the `tenter` binary from a test.

import { fail } from "node:assert";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

/** @type {typeof import("./index.mjs").certify} */
export const certify = async (suite, adapter, { out = "tenter-out", ...options } = {}) => {
  await run(["certify", suite], adapter, { out, ...options });
  return JSON.parse(await readFile(join(out, "report.json"), "utf8"));
};

/** @type {typeof import("./index.mjs").replay} */
export const replay = (path, adapter, options = {}) =>
  run(["replay", toPath(path)], adapter, options);

/**
 * @param {string[]} words
 * @param {import("./index.mjs").Command} adapter
 * @param {object} options
 */
async function run(words, adapter, options) {
  const isScript = typeof adapter === "string" || adapter instanceof URL;
  const command = isScript ? [process.execPath, toPath(adapter)] : adapter;
  const binary = process.env.TENTER_BIN || "tenter";
  const tenter = spawn(binary, [...words, ...flags(options), "--", ...command], {
    stdio: ["ignore", "pipe", "pipe"],
  });
  let output = "";
  for (const stream of [tenter.stdout, tenter.stderr]) {
    stream.setEncoding("utf8").on("data", (text) => (output += text));
  }
  const [code, signal] = await once(tenter, "close").catch((cause) => {
    throw new Error(`cannot run ${binary}: put it on PATH, or set TENTER_BIN to it`, { cause });
  });
  if (code !== 0) fail(`tenter exited with ${code ?? signal}\n\n${output}`);
}

/** @param {object} options */
function flags(options) {
  return Object.entries(options)
    .filter(([, value]) => value !== undefined && value !== false)
    .map(([name, value]) => {
      const flag = `--${name.replace(/[A-Z]/g, "-$&").toLowerCase()}`;
      return value === true ? flag : `${flag}=${value}`;
    });
}

/** @param {string | URL} path */
function toPath(path) {
  return path instanceof URL ? fileURLToPath(path) : path;
}
