// Other people's viewers read our files and find our figures.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { folder, launchBrowser, sketch } from "./support.js";

const PACKAGES = fileURLToPath(new URL("node_modules", import.meta.url));

const WAITING = [
  "10|0|1|running|101|helper|start|parse",
  "200|0|1|running|100|app|main|parse",
  "1|200|700|blocked|100|app|main|read_[k]",
  "100|900|1|running|100|app|main|render",
];

test("speedscope", async (context) => {
  const contents = readFileSync(sketch(["speedscope", "--wall"], WAITING), "base64");
  const loader = join(folder, "loader.js");
  const browser = await launchBrowser();
  context.after(() => browser.close());
  const page = await browser.newPage({ offline: true });
  // This is how its own command hands a file to the page.
  writeFileSync(loader, `speedscope.loadFileFromBase64("profile.json", "${contents}")`);
  await page.goto(
    `file://${PACKAGES}/speedscope/dist/release/index.html#localProfilePath=${loader}`,
  );
  await page.getByText("app (100)").first().waitFor();
  await page.getByText("Sandwich").click();
  const row = (/** @type {string} */ name) => page.locator(`tr:has-text("${name}")`).innerText();
  assert.match(await row("main"), /^1\.00s \(100%\)\s+0\.00ns/);
  assert.match(await row("parse"), /^200\.00ms \(20%\)\s+200\.00ms/);
  assert.match(await row("[blocked]"), /^700\.00ms \(70%\)/);
});

test("the Firefox Profiler", async (context) => {
  const command = join(PACKAGES, ".bin/profiler-cli");
  const env = {
    ...process.env,
    PROFILER_CLI_SESSION_DIR: join(folder, "sessions"),
    PROFILER_CLI_NO_SYMBOLICATE: "1",
  };
  const run = (/** @type {string[]} */ ...words) =>
    execFileSync(command, words, { env, encoding: "utf8" });
  context.after(() => run("stop", "--all"));
  // On a busy machine the command gives up on its daemon, which then starts all the same.
  spawnSync(command, ["load", sketch(["firefox", "--wall"], WAITING)], { env });
  for (let tries = 0; tries < 60 && spawnSync(command, ["status"], { env }).status !== 0; tries++) {
    await sleep(500);
  }
  /** @type {{friendlyThreadName: string, functions: Record<string, unknown>[]}} */
  const found = JSON.parse(run("thread", "functions", "--json"));
  assert.equal(found.friendlyThreadName, "app");
  assert.deepEqual(
    found.functions
      .map((entry) => [entry.nameWithLibrary, entry.selfSamples, entry.totalSamples])
      .sort(),
    [
      ["[blocked]", 700, 700],
      ["app!main", 0, 1000],
      ["app!parse", 200, 200],
      ["app!render", 100, 100],
      ["kernel!read", 0, 700],
    ],
  );
});
