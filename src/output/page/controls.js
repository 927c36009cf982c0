// The head of the page, its controls and the keys that work everywhere.
import { isDark, legendPaints, MATCH_PAINT, swatch } from "./colours.js";
import { data, hasWaits, isDiff } from "./data.js";
import { find, make, onKeys, part } from "./dom.js";
import { adjust, go, state } from "./state.js";
import { rangeText } from "./strip.js";
import { WIDTH } from "./sums.js";
import { amountText, countText, shareText, weightText } from "./words.js";

const searchField = find("search", HTMLInputElement);
const threadField = find("thread", HTMLSelectElement);
const cpuField = find("state", HTMLSelectElement);
const viewButtons = [...part("views").querySelectorAll("button")];

function showHead() {
  document.title = `${data.title} - cprof`;
  part("title").textContent = data.title;
  part("command").textContent = part("command").title = data.command;
  part("facts").append(...data.facts.map((fact) => make("li", fact)));
  part("advice").append(...data.advice.map((advice) => make("li", advice)));
}

/** Weights by name and then by thread id. */
function weighThreads() {
  const { cells, threads } = data;
  const weights = new Float64Array(threads.count);
  for (let cell = 0; cell < cells.count; cell++) weights[cells.thread[cell]] += cells.weight[cell];
  /** @type {Map<string, {weight: number, tids: Map<number, number>}>} */
  const names = new Map();
  weights.forEach((weight, thread) => {
    if (!weight) return;
    const group = names.get(threads.name[thread]) ?? { weight: 0, tids: new Map() };
    group.weight += weight;
    group.tids.set(threads.tid[thread], (group.tids.get(threads.tid[thread]) ?? 0) + weight);
    names.set(threads.name[thread], group);
  });
  return [...names].sort((a, b) => b[1].weight - a[1].weight);
}

function listThreads() {
  const names = weighThreads();
  const whole = names.reduce((sum, [, group]) => sum + group.weight, 0);
  threadField.add(new Option("All threads", ""));
  for (const [name, { weight, tids }] of names) {
    const count = tids.size > 1 ? `, ${countText(tids.size, "thread")}` : "";
    threadField.add(new Option(`${name} (${shareText(weight, whole)}${count})`, `name:${name}`));
    if (tids.size === 1) continue;
    for (const [tid, own] of [...tids].sort((a, b) => b[1] - a[1])) {
      threadField.add(new Option(`\u2003${name} ${tid} (${shareText(own, whole)})`, `tid:${tid}`));
    }
  }
}

/** @param {string} view */
function switchView(view) {
  // The two graphs have different paths, but a visit to the table keeps the zoom.
  const isOtherGraph = (view === "inverted") !== (state.view === "inverted");
  go({ view, zoom: isOtherGraph ? "" : state.zoom });
}

function undoOne() {
  if (state.search) go({ search: "" });
  else if (state.zoom) go({ zoom: "" });
  else go({ range: "" });
}

function listenToControls() {
  const switchTheme = () => adjust({ theme: isDark() ? "light" : "dark" });
  const showHelp = () => find("help", HTMLDialogElement).showModal();
  const enterView = () =>
    (state.view === "table" ? part("rows").querySelector("tr") : part("flame"))?.focus();
  for (const button of viewButtons) {
    button.addEventListener("click", () => switchView(button.dataset.view ?? ""));
  }
  searchField.addEventListener("input", () => adjust({ search: searchField.value }));
  threadField.addEventListener("change", () => go({ thread: threadField.value }));
  cpuField.addEventListener("change", () => go({ cpu: cpuField.value }));
  part("clear-range").addEventListener("click", () => go({ range: "" }));
  part("theme").addEventListener("click", switchTheme);
  part("help-button").addEventListener("click", showHelp);
  onKeys(searchField, {
    Enter: enterView,
    Escape: () => {
      go({ search: "" });
      enterView();
    },
  });
  onKeys(document.body, {
    1: () => switchView("flame"),
    2: () => switchView("inverted"),
    3: () => switchView("table"),
    "/": () => {
      searchField.focus();
      searchField.select();
    },
    "?": showHelp,
    t: switchTheme,
    ArrowDown: enterView,
    Escape: undoOne,
  });
}

export function setUpControls() {
  showHead();
  listThreads();
  threadField.hidden = isDiff;
  cpuField.hidden = !hasWaits;
  listenToControls();
}

/**
 * @param {import("./sums.js").Sums} sums
 * @param {import("./search.js").Search} search
 */
function matchedText(sums, search) {
  if (!search.isActive) return "";
  const amount = search.amountIn(sums);
  const start = search.isLiteral ? "Matched as plain text" : "Matched";
  if (!amount[WIDTH]) return search.isLiteral ? "No match as plain text" : "No match";
  if (isDiff) return `${start}: ${amountText(amount, sums.whole)}`;
  return `${start}: ${shareText(amount[WIDTH], sums.whole[WIDTH])} (${weightText(amount[WIDTH])})`;
}

/**
 * @param {import("./sums.js").Sums} sums
 * @param {import("./search.js").Search} search
 */
export function showControls(sums, search) {
  for (const button of viewButtons) button.ariaPressed = String(button.dataset.view === state.view);
  if (searchField.value !== state.search) searchField.value = state.search;
  threadField.value = state.thread;
  cpuField.value = state.cpu;
  for (const field of [threadField, cpuField])
    field.selectedIndex = Math.max(0, field.selectedIndex);
  part("clear-range").hidden = !state.range;
  part("clear-range").textContent = `${rangeText()} ×`;
  part("matched").textContent = matchedText(sums, search);
  part("legend").replaceChildren(
    ...[...legendPaints(), ...(search.isActive ? [MATCH_PAINT] : [])].map((paint) => {
      const item = make("li", paint.words);
      item.prepend(swatch(paint));
      return item;
    }),
  );
}
