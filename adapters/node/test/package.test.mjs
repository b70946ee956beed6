// The package as a user gets it: packed, installed and imported by name.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const project = mkdtempSync(join(tmpdir(), "tenter-"));
after(() => rmSync(project, { recursive: true }));

function write(name, text) {
  writeFileSync(join(project, name), text);
  return join(project, name);
}

const npm = (...words) => execFileSync("npm", words, { cwd: project, encoding: "utf8" }).trim();
write("package.json", "{}");
npm("install", "--offline", "--no-audit", `./${npm("pack", "--silent", here(".."))}`);

const entry = write("entry.mjs", 'export * from "tenter";');
const { certify, replay } = await import(pathToFileURL(entry));
const template = readFileSync(here("../../templates/node/store.mjs"), "utf8");
const source = template.replaceAll("./tenter/index.mjs", "tenter");
const sound = write("sound.mjs", source);

test("certify resolves to the report", async () => {
  const options = { cases: 50, seed: 7, generatedOnly: true, out: join(project, "sound") };
  const { verdict, seed } = await certify("store", pathToFileURL(sound), options);
  assert.deepEqual([verdict, seed], ["pass", 7]);
});

test("certify and replay fail with Tenter's output", async () => {
  const leaky = write("leaky.mjs", source.replaceAll("this.logs(tenant)", 'this.logs("")'));
  const [out, again] = [join(project, "leaky"), { out: join(project, "again") }];
  const certifying = certify("store", [process.execPath, leaky], { cases: 20, out });
  await assert.rejects(certifying, /store\.read-isolated/);
  await assert.rejects(replay(join(out, "failures"), leaky, again), /exited with 1/);
  await replay(join(out, "failures"), sound, again);
});

test("a missing binary is explained", async (context) => {
  const binary = process.env.TENTER_BIN;
  context.after(() => (process.env.TENTER_BIN = binary));
  process.env.TENTER_BIN = join(project, "absent");
  await assert.rejects(certify("store", sound), /set TENTER_BIN/);
});

test("the declarations accept a sound class and reject one of the wrong shape", () => {
  const check = (result) => {
    const file = write(
      "typed.mts",
      `import { serve } from "tenter";
       serve("authorizer", class { configure() {} authorize() { return ${result}; } });`,
    );
    const tsc = here("../../../node_modules/.bin/tsc");
    const options = ["--noEmit", "--strict", "--module", "nodenext"];
    return spawnSync(tsc, [...options, file], { cwd: project, encoding: "utf8" });
  };
  assert.equal(check("true").status, 0);
  assert.match(check('"yes"').stdout, /Type 'string' is not assignable/);
});
