// The table of functions, and the callers and callees of the chosen one.
import { swatch } from "./colours.js";
import { data, hasWaits, isDiff, isFrame, leaves, paintOfLabel, parentOf } from "./data.js";
import { make, onKeys, part } from "./dom.js";
import { adjust, go, state } from "./state.js";
import { AFTER, BEFORE, noAmount, WIDTH } from "./sums.js";
import { amountText, countText, originText, shareText, shortWeightText } from "./words.js";

const PORTION = 200;

/** @typedef {{label: number, self: number[], total: number[]}} Entry */

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {"share" | "weight" | "change" | "name" | "module"} kind
 * @property {(entry: Entry) => number | string} value
 */

/** @type {Record<string, Column>} */
const COLUMNS = {
  self: { title: "Self", kind: "share", value: (entry) => entry.self[WIDTH] },
  weight: {
    title: data.unit === "ns" ? "Self time" : "Count",
    kind: "weight",
    value: (entry) => entry.self[WIDTH],
  },
  total: { title: "Children", kind: "share", value: (entry) => entry.total[WIDTH] },
  totalWeight: { title: "", kind: "weight", value: (entry) => entry.total[WIDTH] },
  on: { title: "On CPU", kind: "weight", value: (entry) => entry.total[0] },
  off: { title: "Off CPU", kind: "weight", value: (entry) => entry.total[WIDTH] - entry.total[0] },
  change: {
    title: "Self ±",
    kind: "change",
    value: (entry) => entry.self[AFTER] - entry.self[BEFORE],
  },
  before: { title: "Before", kind: "weight", value: (entry) => entry.self[BEFORE] },
  after: { title: "After", kind: "weight", value: (entry) => entry.self[AFTER] },
  totalChange: {
    title: "Children ±",
    kind: "change",
    value: (entry) => entry.total[AFTER] - entry.total[BEFORE],
  },
  name: { title: "Function", kind: "name", value: (entry) => data.labels.name[entry.label] },
  module: { title: "Binary", kind: "module", value: (entry) => originText(entry.label) },
};

const MAIN_KEYS = isDiff
  ? ["change", "before", "after", "totalChange", "name"]
  : ["self", "weight", "total", ...(hasWaits ? ["on", "off"] : []), "name", "module"];
const NEIGHBOUR_KEYS = isDiff ? ["totalChange", "name"] : ["total", "totalWeight", "name"];

/** @param {import("./sums.js").Sums} sums */
function listFunctions(sums) {
  const { label } = data.nodes;
  const frames = data.labels.name.map((_, key) => (isFrame(key) ? key : -1));
  const totals = sums.totalsBy((node) => frames[label[node]]);
  const entries = new Map(totals.map((sum) => [sum.label, { ...sum, self: noAmount() }]));
  for (const leaf of leaves) {
    const entry = entries.get(label[leaf]);
    if (entry) sums.add(entry.self, leaf, leaf + 1);
  }
  return entries;
}

/** @param {Column} column */
function isText({ kind }) {
  return kind === "name" || kind === "module";
}

/**
 * Text from A, numbers from the largest; ties go to the heavier function.
 * @param {Entry[]} entries
 * @param {Column} column
 */
function sortEntries(entries, column, isReversed = false) {
  const direction = isText(column) === isReversed ? -1 : 1;
  return entries
    .map((entry) => ({ entry, value: column.value(entry) }))
    .sort(
      (a, b) =>
        direction * (Number(a.value > b.value) - Number(a.value < b.value)) ||
        b.entry.total[WIDTH] - a.entry.total[WIDTH],
    )
    .map(({ entry }) => entry);
}

/**
 * @param {Column} column
 * @param {Entry} entry
 * @param {number} whole the weight that shares refer to
 */
function makeCell(column, entry, whole) {
  const value = column.value(entry);
  if (typeof value === "string") {
    const cell = make("td", value, column.kind);
    cell.title = value;
    if (column.kind === "name" && !isDiff) cell.prepend(swatch(paintOfLabel(entry.label)));
    return cell;
  }
  if (column.kind === "change" && value) {
    const text = `${value < 0 ? "−" : "+"}${shortWeightText(Math.abs(value))}`;
    return make("td", text, value < 0 ? "number less" : "number more");
  }
  if (column.kind !== "share") return make("td", shortWeightText(value), "number");
  const cell = make("td", shareText(value, whole), "number");
  cell.style.setProperty("--share", `${(100 * value) / whole}%`);
  return cell;
}

/**
 * @param {string[]} keys
 * @param {Entry} entry
 * @param {number} whole
 */
function makeRow(keys, entry, whole) {
  const row = make("tr");
  row.dataset.label = String(entry.label);
  row.append(...keys.map((key) => makeCell(COLUMNS[key], entry, whole)));
  return row;
}

function sortOrder() {
  const key = state.sort.replace(/^-/, "");
  return MAIN_KEYS.includes(key)
    ? { key, isReversed: key !== state.sort }
    : { key: MAIN_KEYS[0], isReversed: false };
}

/** @param {string} key */
function makeHeading(key) {
  const column = COLUMNS[key];
  const heading = make("th", "", isText(column) ? column.kind : "number");
  heading.append(make("button", column.title));
  heading.addEventListener("click", () => {
    const order = sortOrder();
    adjust({ sort: order.key === key && !order.isReversed ? `-${key}` : key });
  });
  return heading;
}

/** @param {Element | null | undefined} target */
function labelOfRow(target) {
  return target?.closest("tr")?.dataset.label;
}

export class FunctionTable {
  constructor() {
    /** @type {import("./sums.js").Sums | null} */
    this.sums = null;
    /** @type {Map<number, Entry>} */
    this.entries = new Map();
    /** @type {Entry[]} */
    this.listed = [];
    this.limit = PORTION;
    this.headings = MAIN_KEYS.map(makeHeading);
    part("columns").append(...this.headings);
    for (const id of ["rows", "callers", "callees"]) this.listen(part(id));
    part("more").addEventListener("click", () => {
      this.limit *= 2;
      this.showRows();
    });
  }

  /** @param {HTMLElement} body */
  listen(body) {
    /** @param {Element | null | undefined} row */
    const choose = (row) => labelOfRow(row) && go({ function: labelOfRow(row) });
    /** @param {Element | null | undefined} row */
    const moveTo = (row) => {
      if (!(row instanceof HTMLElement)) return;
      row.tabIndex = 0;
      row.focus();
      if (body.id === "rows") adjust({ function: row.dataset.label });
    };
    body.addEventListener("click", ({ target }) => target instanceof Element && choose(target));
    onKeys(body, {
      ArrowUp: () => moveTo(document.activeElement?.previousElementSibling),
      ArrowDown: () => moveTo(document.activeElement?.nextElementSibling),
      Enter: () => choose(document.activeElement),
    });
  }

  /**
   * @param {import("./sums.js").Sums} sums
   * @param {import("./search.js").Search} search
   */
  show(sums, search) {
    const { key, isReversed } = sortOrder();
    if (sums !== this.sums) this.entries = listFunctions(sums);
    this.sums = sums;
    const kept = [...this.entries.values()].filter(
      (entry) => !search.isActive || search.matches[entry.label],
    );
    this.listed = sortEntries(kept, COLUMNS[key], isReversed);
    this.headings.forEach((heading, index) => {
      const direction = isText(COLUMNS[key]) === isReversed ? "descending" : "ascending";
      heading.ariaSort = MAIN_KEYS[index] === key ? direction : null;
    });
    const takesFocus = !document.activeElement?.closest(
      "header, .toolbar :not(button), th, #strip",
    );
    this.showNeighbours(sums);
    const row = this.showRows();
    if (takesFocus) row?.focus();
    part("status").textContent = countText(kept.length, "function");
  }

  get chosen() {
    return (state.function && this.entries.get(Number(state.function))) || this.listed.at(0);
  }

  /** Returns the row that the Tab key leads to: the chosen one, if it is in the list. */
  showRows() {
    const whole = this.sums?.whole[WIDTH] ?? 0;
    const rows = this.listed.slice(0, this.limit).map((entry) => makeRow(MAIN_KEYS, entry, whole));
    const current = rows.find((row) => row.dataset.label === String(this.chosen?.label));
    const entrance = current ?? rows.at(0);
    if (current) current.ariaCurrent = "true";
    if (entrance) entrance.tabIndex = 0;
    part("rows").replaceChildren(...rows);
    part("more").hidden = this.listed.length <= this.limit;
    part("more").textContent = `Show more of ${countText(this.listed.length, "function")}`;
    return entrance;
  }

  /** @param {import("./sums.js").Sums} sums */
  showNeighbours(sums) {
    const { chosen } = this;
    const { label } = data.nodes;
    part("chosen").textContent = chosen ? data.labels.name[chosen.label] : "";
    part("chosen-amount").textContent = chosen ? amountText(chosen.total, sums.whole) : "";
    /** @type {Record<string, (node: number) => number>} */
    const sides = {
      callers: (node) =>
        label[node] === chosen?.label && isFrame(label[parentOf[node]])
          ? label[parentOf[node]]
          : -1,
      callees: (node) => (label[parentOf[node]] === chosen?.label ? label[node] : -1),
    };
    for (const [id, keyOf] of Object.entries(sides)) {
      const entries = sums.totalsBy(keyOf).map((sum) => ({ ...sum, self: noAmount() }));
      const rows = sortEntries(entries, COLUMNS[NEIGHBOUR_KEYS[0]])
        .slice(0, PORTION)
        .map((entry) => makeRow(NEIGHBOUR_KEYS, entry, chosen?.total[WIDTH] ?? 0));
      if (rows.length) rows[0].tabIndex = 0;
      part(id).replaceChildren(...rows);
    }
  }
}
