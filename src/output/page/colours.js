// The colours of boxes, from the palette that came with the data.
import { data, hasWaits, isDiff, paintOfLabel } from "./data.js";
import { make } from "./dom.js";
import { AFTER, BEFORE, SAMPLES } from "./sums.js";

export const paints = Object.fromEntries(data.paints.map((paint) => [paint.key, paint]));

/** @type {import("./data.js").Paint} */
export const MATCH_PAINT = {
  key: "match",
  words: "matches",
  hue: 322,
  saturation: 88,
  lightness: 64,
  isHatched: false,
};

/** @type {Record<string, number>} */
const LIGHTNESS_IN_WAITS = { kernel: -8, inlined: 8 };

export function isDark() {
  return document.documentElement.dataset.theme === "dark";
}

/**
 * On a dark page boxes are darker than their text, and what is lighter by day is darker.
 * @param {import("./data.js").Paint} paint
 */
export function colourOf(paint, hueShift = 0, lightnessShift = 0) {
  const lightness = paint.lightness + lightnessShift;
  if (!isDark()) return `hsl(${paint.hue + hueShift} ${paint.saturation}% ${lightness}%)`;
  return `hsl(${paint.hue + hueShift} ${paint.saturation * 0.78}% ${83 - lightness * 0.68}%)`;
}

/**
 * From 0 to 1: the relative change, less what sampling alone would often give.
 * @param {import("./sums.js").Amount} amount
 */
function strengthOfChange(amount) {
  const noise = (2 * (amount[BEFORE] + amount[AFTER])) / Math.sqrt(amount[SAMPLES] || 1);
  const change = Math.max(0, Math.abs(amount[AFTER] - amount[BEFORE]) - noise);
  return Math.sqrt(change / Math.max(1, amount[BEFORE], amount[AFTER]));
}

/** @param {import("./tree.js").Box} box */
export function paintOfBox({ label, amount }) {
  if (!isDiff) return paintOfLabel(label);
  if (!amount[AFTER]) return paints.gone;
  if (!strengthOfChange(amount)) return paints.same;
  return amount[AFTER] > amount[BEFORE] ? paints.more : paints.less;
}

/** Neighbours differ a little in shade, and a function keeps its shade everywhere. */
const hashOfLabel = data.labels.name.map((name) => {
  let hash = 0;
  for (let at = 0; at < name.length; at++) hash = (hash * 31 + name.charCodeAt(at)) >>> 0;
  return hash;
});

/**
 * @param {import("./tree.js").Box} box
 * @param {import("./data.js").Paint} paint
 */
export function shadeOf(box, paint) {
  if (paint === paints.more || paint === paints.less) {
    return colourOf(paint, 0, 22 * (1 - strengthOfChange(box.amount)));
  }
  if (isDiff || paint === paints.root) return colourOf(paint);
  const hash = hashOfLabel[box.label];
  const isWait = paint === paints.blocked || paint === paints.preempted;
  const shift = isWait ? (LIGHTNESS_IN_WAITS[paintOfLabel(box.label).key] ?? 0) : 0;
  return colourOf(paint, (hash % 11) - 5, (Math.floor(hash / 11) % 7) - 3 + shift);
}

/** @param {CanvasRenderingContext2D} context */
export function hatching(context) {
  const tile = make("canvas");
  tile.width = tile.height = 8;
  const pen = tile.getContext("2d");
  if (!pen) return "transparent";
  pen.strokeStyle = isDark() ? "#0005" : "#fff9";
  pen.lineWidth = 2;
  pen.stroke(new Path2D("M-2 2L2 -2M-2 10L10 -2M6 10L10 6"));
  return context.createPattern(tile, "repeat") ?? "transparent";
}

/** @param {import("./data.js").Paint} paint */
export function swatch(paint) {
  const element = make("span", "", paint.isHatched ? "swatch hatched" : "swatch");
  element.style.backgroundColor = colourOf(paint);
  return element;
}

/** The paints that this profile has a use for. */
export function legendPaints() {
  if (isDiff) return [paints.more, paints.same, paints.less, paints.gone];
  const used = new Set(data.labels.paint);
  const kinds = data.paints.filter((paint, index) => paint.words && used.has(index));
  return hasWaits ? [...kinds, paints.blocked, paints.preempted] : kinds;
}
