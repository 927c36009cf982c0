// Which names, and so which stacks, match the search.
import { data, endOf, leaves } from "./data.js";
import { plainName } from "./names.js";
import { noAmount } from "./sums.js";

export class Search {
  /** @param {string} text */
  constructor(text) {
    this.isActive = text !== "";
    /** True if the text is no regular expression, as in "operator(", and is taken as it stands. */
    this.isLiteral = false;
    const pattern = this.compile(text);
    /** @param {string} name */
    const isFoundIn = (name) =>
      pattern.test(name) || (name.includes("<") && pattern.test(plainName(name)));
    /** By label. Label 0 is the root of all, which is not the target's. */
    this.matches = data.labels.name.map(
      (name, label) => this.isActive && label > 0 && isFoundIn(name),
    );
    /** By node: 1 if its path holds a match. */
    this.covers = new Uint8Array(this.isActive ? data.nodes.count : 0);
    for (let node = 0; node < this.covers.length; node++) {
      if (!this.matches[data.nodes.label[node]]) continue;
      this.covers.fill(1, node, endOf[node]);
      node = endOf[node] - 1;
    }
  }

  /** @param {string} text */
  compile(text) {
    const flags = text === text.toLowerCase() ? "i" : "";
    try {
      return new RegExp(text, flags);
    } catch {
      this.isLiteral = true;
      return new RegExp(text.replace(/[^\w\s]/g, "\\$&"), flags);
    }
  }

  /** @param {import("./sums.js").Sums} sums */
  amountIn(sums) {
    const amount = noAmount();
    for (const leaf of leaves) {
      if (this.covers[leaf]) sums.add(amount, leaf, leaf + 1);
    }
    return amount;
  }
}
