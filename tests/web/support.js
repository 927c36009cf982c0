// What the tests share: made-up profiles, and a browser.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { chromium } from "playwright-core";

export const folder = mkdtempSync(join(tmpdir(), "cprof-"));
process.on("exit", () => rmSync(folder, { recursive: true, force: true }));

let fileCount = 0;

/**
 * Runs tests/helpers/sketch.c, which $SKETCH names, and returns the path of its output.
 * @param {string[]} words
 * @param {string[]} lines with | for tabs
 */
export function sketch(words, lines) {
  const path = join(folder, `${fileCount++}.${words[0].endsWith("html") ? "html" : "json"}`);
  const input = lines.map((line) => `${line.replaceAll("|", "\t")}\n`).join("");
  writeFileSync(
    path,
    execFileSync(process.env.SKETCH ?? "sketch", words, { input, maxBuffer: Infinity }),
  );
  return path;
}

/** $CHROMIUM names another browser than the chromium on the PATH. */
export function launchBrowser() {
  const found = execFileSync("sh", ["-c", 'command -v "${CHROMIUM:-chromium}"'], {
    encoding: "utf8",
  });
  return chromium.launch({
    executablePath: found.trim(),
    args: ["--disable-background-networking"],
  });
}

/**
 * Waits until the page has drawn what the last input asked for.
 * @param {import("playwright-core").Page} page
 */
export function settle(page) {
  return page.evaluate(
    () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
  );
}
