// Quantities and frames in words.
import { data, hasWaits, isDiff, paintOfLabel, STATE_NAMES } from "./data.js";
import { AFTER, BEFORE, SAMPLES, WIDTH } from "./sums.js";

const COUNTS = new Intl.NumberFormat("en-US");

/**
 * @param {number} count
 * @param {string} noun
 */
export function countText(count, noun) {
  return `${COUNTS.format(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} timeNs */
export function durationText(timeNs) {
  const units = ["ns", "µs", "ms", "s"];
  let value = timeNs;
  let unit = 0;
  for (; unit < units.length - 1 && value >= 999.5; unit++) value /= 1000;
  const decimals = unit === 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return `${value.toFixed(decimals)} ${units[unit]}`;
}

/**
 * For columns, where the unit of a count goes without saying.
 * @param {number} weight
 */
export function shortWeightText(weight) {
  if (weight === 0) return "0";
  return data.unit === "ns" ? durationText(weight) : COUNTS.format(weight);
}

/** @param {number} weight */
export function weightText(weight) {
  return data.unit === "ns" ? durationText(weight) : countText(weight, data.unit.slice(0, -1));
}

/**
 * @param {number} weight
 * @param {number} whole
 */
export function shareText(weight, whole) {
  const percent = whole ? (100 * weight) / whole : 0;
  return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

/** @param {import("./sums.js").Amount} amount */
function changeText(amount) {
  const change = amount[AFTER] - amount[BEFORE];
  if (!amount[BEFORE]) return "new";
  if (!amount[AFTER]) return "vanished";
  return `${change < 0 ? "−" : "+"}${shareText(Math.abs(change), amount[BEFORE])}`;
}

/**
 * @param {import("./sums.js").Amount} amount
 * @param {import("./sums.js").Amount} whole
 */
export function amountText(amount, whole) {
  if (isDiff) {
    return `${weightText(amount[BEFORE])} before, ${weightText(amount[AFTER])} after (${changeText(amount)})`;
  }
  const parts = [shareText(amount[WIDTH], whole[WIDTH]), weightText(amount[WIDTH])];
  if (hasWaits) {
    STATE_NAMES.forEach((name, channel) => {
      if (amount[channel]) parts.push(`${shareText(amount[channel], amount[WIDTH])} ${name}`);
    });
  } else if (data.unit !== "samples") {
    parts.push(countText(amount[SAMPLES], "sample"));
  }
  return parts.join(" · ");
}

/**
 * Where a frame comes from, as in "libc.so.6, inlined".
 * @param {number} label
 */
export function originText(label) {
  const paint = paintOfLabel(label);
  if (paint.key === "cut") return "The outer frames of these stacks are missing";
  return [data.labels.module[label], paint.key === "inlined" ? paint.words : ""]
    .filter(Boolean)
    .join(", ");
}
