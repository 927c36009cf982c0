// The exported page in a real browser, with mouse and keyboard.
import assert from "node:assert/strict";
import { after, afterEach, test } from "node:test";
import { nameToFit } from "../../src/output/page/names.js";
import { launchBrowser, settle, sketch } from "./support.js";

const HOSTILE = "</script><img src=x onerror=alert(1)><!--";
const ROW_HEIGHT = 19;

// One second in all. The thread app has the right-hand 90% of the graph.
const PLAIN = sketch(
  ["html"],
  [
    "200|0|1|running|100|app|main|parse|parse|lex_[i]",
    "300|200|1|running|100|app|main|parse|read_[k]",
    "400|500|1|running|100|app|main|render|operator()_[j]",
    `100|900|1|running|101|${HOSTILE}|[cut stack]|read_[k]`,
  ],
);

const browser = await launchBrowser();
const page = await browser.newPage({ viewport: { width: 1000, height: 700 }, offline: true });

/** @type {string[]} */
const faults = [];
page.on("pageerror", (error) => faults.push(error.message));
page.on("console", (message) => message.type() !== "error" || faults.push(message.text()));
page.on("dialog", (dialog) => faults.push(dialog.message()));
page.on("request", (request) => request.isNavigationRequest() || faults.push(request.url()));
afterEach(() => assert.deepEqual(faults.splice(0), []));
after(() => browser.close());

async function load(path = PLAIN, hash = "") {
  await page.goto("about:blank");
  await page.goto(`file://${path}${hash}`);
}

/** @param {string} selector */
async function texts(selector) {
  await settle(page);
  return page.locator(selector).allTextContents();
}

/**
 * @param {string} selector
 * @param {string[]} expected
 */
async function shows(selector, ...expected) {
  assert.deepEqual(await texts(selector), expected);
}

/** @param {string[]} keys */
async function press(...keys) {
  for (const key of keys) {
    await settle(page);
    await page.keyboard.press(key);
  }
}

/**
 * @param {string} selector
 * @param {number} across from 0 to 1
 */
async function pointIn(selector, across, row = 0) {
  await settle(page);
  const area = await page.locator(selector).boundingBox();
  assert.ok(area);
  await page.mouse.move(area.x + area.width * across, area.y + ROW_HEIGHT * (row + 0.5));
}

/**
 * @param {number} across
 * @param {number} row
 */
async function clickBox(across, row) {
  await pointIn("#flame", across, row);
  await page.mouse.down();
  await page.mouse.up();
}

/**
 * @param {number} from
 * @param {number} to
 */
async function dragInTime(from, to) {
  await pointIn("#strip", from);
  await page.mouse.down();
  await pointIn("#strip", to);
  await page.mouse.up();
}

/**
 * The strongest of red, green and blue at a point of the graph.
 * @param {number} across
 * @param {number} row
 */
async function tintAt(across, row) {
  await settle(page);
  const rgb = await page
    .locator("canvas#flame")
    .evaluate(
      (/** @type {HTMLCanvasElement} */ canvas, [x, y]) =>
        [...(canvas.getContext("2d")?.getImageData(canvas.width * x, y, 1, 1).data ?? [])].slice(
          0,
          3,
        ),
      [across, ROW_HEIGHT * row + 2],
    );
  return ["red", "green", "blue"][rgb.indexOf(Math.max(...rgb))];
}

test("the head, the legend and the tooltip", async () => {
  await load();
  assert.match((await texts("#facts li"))[0], /^1,000 samples of cpu-clock: 1.00 s/);
  await shows("#legend li", "user code", "inlined", "kernel", "JIT", "cut stack");
  await pointIn("#flame", 0.2, 5);
  await shows("#tooltip > *", "lex", "app, inlined", "20.0% · 200 ms · 200 samples");
  assert.deepEqual([await tintAt(0.5, 3), await tintAt(0.5, 4)], ["red", "green"]);
});

test("a click zooms; breadcrumbs and Back lead out", async () => {
  await load();
  await clickBox(0.3, 3);
  await shows("#crumbs button", "all", "app", "main", "parse");
  await pointIn("#flame", 0.9, 1);
  assert.equal((await texts("#tooltip > *")).at(-1), "60.0% of the zoomed box");
  await page.click("#crumbs button:text-is('app')");
  await shows("#crumbs button", "all", "app");
  await page.goBack();
  await shows("#crumbs button", "all", "app", "main", "parse");
});

test("a search counts each stack once", async () => {
  await load();
  for (const [text, result] of [
    ["PARSE", "No match"],
    ["parse", "Matched: 50.0% (500 ms)"],
    ["^(lex|read)$", "Matched: 60.0% (600 ms)"],
    ["operator(", "Matched as plain text: 40.0% (400 ms)"],
  ]) {
    await page.fill("#search", text);
    await shows("#matched", result);
  }
});

test("the inverted graph starts from the hot functions", async () => {
  await load();
  await page.click("text=Inverted");
  await clickBox(0.2, 1);
  await shows("#crumbs button", "all", "read");
  await pointIn("#flame", 0.9, 1);
  await shows("#status", "10.0% · 100 ms · 100 samples · [cut stack]");
});

test("dragging selects a time, and a click all of it", async () => {
  await load();
  await dragInTime(0.8, 0.6);
  await page.fill("#search", "render");
  assert.match((await texts("#matched"))[0], /^Matched: 100.0% \((19[89]|20[012]) ms\)$/);
  await page.click("#strip");
  await shows("#matched", "Matched: 40.0% (400 ms)");
});

test("a thread with a hostile name can be chosen, and stays text", async () => {
  await load();
  await page.selectOption("#thread", { label: `${HOSTILE} (10.0%)` });
  await clickBox(0.5, 1);
  await shows("#crumbs button", "all", HOSTILE);
  await pointIn("#flame", 0.4, 0);
  await shows("#tooltip > *", HOSTILE, "", "100.0% · 100 ms · 100 samples");
  assert.equal(await page.locator("img").count(), 0);
});

test("the table sorts, and leads to callers and callees", async () => {
  await load();
  await page.click("text=Functions");
  await shows("#rows tr:first-child td", "40.0%", "400 ms", "40.0%", "read", "kernel");
  await page.click("th:has-text('Children')");
  await shows("#rows tr:nth-child(2) td", "0.0%", "0", "50.0%", "parse", "app");
  await page.click("#rows td:text-is('parse')");
  await shows("#callers td", "100.0%", "500 ms", "main", "40.0%", "200 ms", "parse");
  await page.click("#callees td:text-is('read')");
  await shows("#callers td", "75.0%", "300 ms", "parse", "25.0%", "100 ms", "[cut stack]");
});

test("the keyboard alone does it all", async () => {
  await load();
  await press("ArrowDown", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight", "Enter");
  await shows("#crumbs button", "all", "app", "main", "render");
  await press("Backspace", "/", "l", "e", "x", "Enter");
  await shows("#matched", "Matched: 20.0% (200 ms)");
  await press("Escape", "f");
  await shows("#chosen", "main");
  await press("ArrowUp");
  await shows("#chosen", "lex");
  await page.focus("#strip");
  await press("ArrowRight", "1", "t");
  await shows("#clear-range", "0.00 s to 0.25 s ×");
  assert.equal(await page.getAttribute("html", "data-theme"), "dark");
});

test("the address restores the view, and nonsense in it is harmless", async () => {
  await load();
  await clickBox(0.3, 3);
  await dragInTime(0.1, 0.3);
  await page.fill("#search", "lex");
  await page.waitForURL(/search=lex/);
  const parts = "#crumbs button, #matched, #clear-range";
  const before = await texts(parts);
  await load(PLAIN, new URL(page.url()).hash);
  await shows(parts, ...before);
  await load(
    PLAIN,
    "#view=x&zoom=9.z&range=7-3&sort=constructor&function=-1&cpu=constructor&theme=x&thread=%3Cb%3E",
  );
  await shows("#crumbs button", "all");
  await shows("#status", "100.0% · 1.00 s · 1,000 samples · all");
});

test("waits are told apart, and cut to the range", async () => {
  await load(
    sketch(
      ["html", "--wall"],
      [
        "200|0|1|running|1|app|main",
        "1|200|700|blocked|1|app|main|sleep",
        "1|900|100|preempted|1|app|main",
      ],
    ),
  );
  await shows("#status", "100.0% · 1.00 s · 20.0% running · 70.0% blocked · 10.0% preempted · all");
  assert.deepEqual([await tintAt(0.1, 2), await tintAt(0.5, 2)], ["red", "blue"]);
  await page.selectOption("#state", "off");
  await dragInTime(0.1, 0.5);
  assert.match((await texts("#status"))[0], /^100.0% · (29[89]|30[012]) ms · 100.0% blocked/);
});

test("a comparison shows what grew and what vanished", async () => {
  await load(
    sketch(
      ["diff-html"],
      [
        "100|0|1|running|1|app|main|gone",
        "100|100|1|running|1|app|main|worse",
        "recording 0",
        "300|0|1|running|1|app|main|worse",
      ],
    ),
  );
  await pointIn("#flame", 0.2, 2);
  await shows("#status", "100 ms before, 0 ns after (vanished) · gone");
  assert.deepEqual([await tintAt(0.2, 2), await tintAt(0.9, 2)], ["blue", "red"]);
  await press("3");
  await shows("#rows tr:first-child td", "+200 ms", "100 ms", "300 ms", "+200 ms", "worse");
});

test("a profile without a timeline has no strip", async () => {
  await load(sketch(["html", "--no-time"], ["7|0|1|running|1|app|main"]));
  await shows("#status", "100.0% · 7.00 ms · 7 samples · all");
  assert.ok(await page.isHidden("#strip"));
});

test("an empty profile says so", async () => {
  await load(sketch(["html"], []));
  await press("ArrowDown", "ArrowDown", "2", "3", "1");
  assert.ok(await page.isVisible("#nothing"));
});

test("a long name loses its brackets, then its scopes, and then its end", () => {
  const name = "std::map<int, std::less<int> >::operator<<(int const&)";
  assert.deepEqual(
    [60, 30, 12, 5].map((length) => nameToFit(name, length)),
    [name, "std::map::operator<<", "operator<<", "oper…"],
  );
  assert.equal(nameToFit("odd > name", 7), "odd > …");
});
