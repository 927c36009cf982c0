// The boxes of both flame graphs. Children are worked out only when a box is wide enough to draw.
import { data, endOf, leaves, parentOf } from "./data.js";
import { noAmount, WIDTH } from "./sums.js";

export class Box {
  /**
   * @param {Box | null} parent
   * @param {number} label
   * @param {import("./sums.js").Amount} amount
   * @param {(box: Box) => Box[]} expand
   */
  constructor(parent, label, amount, expand) {
    this.parent = parent;
    this.label = label;
    this.amount = amount;
    this.expand = expand;
    /** @type {Box[] | null} */
    this.known = null;
  }

  get name() {
    return data.labels.name[this.label];
  }

  get children() {
    return (this.known ??= this.expand(this));
  }

  /** The boxes from the root down to this one. */
  get path() {
    /** @type {Box[]} */
    const boxes = [this];
    for (let box = this.parent; box; box = box.parent) boxes.push(box);
    return boxes.reverse();
  }

  /** What `follow` takes to get here from the root. */
  get route() {
    return this.path
      .slice(1)
      .map((box) => box.label)
      .join(".");
  }

  /**
   * Goes as far along a route as there are samples.
   * @param {string} route
   */
  follow(route) {
    /** @type {Box} */
    let box = this;
    for (const label of route.split(".")) {
      const next = box.children.find((child) => String(child.label) === label);
      if (!next) break;
      box = next;
    }
    return box;
  }
}

/**
 * @param {import("./sums.js").Sums} sums
 * @param {Box | null} parent
 * @returns {Box}
 */
export function topDown(sums, parent = null, node = 0) {
  return new Box(parent, data.nodes.label[node], sums.total(node), (box) => {
    const children = [];
    for (let child = node + 1; child < endOf[node]; child = endOf[child]) {
      if (!sums.isEmpty(child, endOf[child])) children.push(topDown(sums, box, child));
    }
    return children;
  });
}

/**
 * The callers of an inverted box, heaviest first.
 *
 * @param {import("./sums.js").Sums} sums
 * @param {Box} box
 * @param {number[]} walks pairs: the node where a stack ends, and the next on its way up
 * @returns {Box[]}
 */
function callersOf(sums, box, walks) {
  /** @type {Map<number, {box: Box, walks: number[]}>} */
  const groups = new Map();
  for (let at = 0; at < walks.length; at += 2) {
    const leaf = walks[at];
    const node = walks[at + 1];
    if (node === 0) continue;
    const label = data.nodes.label[node];
    let group = groups.get(label);
    if (!group) {
      /** @type {number[]} */
      const further = [];
      const caller = new Box(box, label, noAmount(), (self) =>
        callersOf(sums, self, further.splice(0)),
      );
      groups.set(label, (group = { box: caller, walks: further }));
    }
    sums.add(group.box.amount, leaf, leaf + 1);
    group.walks.push(leaf, parentOf[node]);
  }
  return [...groups.values()]
    .map((group) => group.box)
    .sort((a, b) => b.amount[WIDTH] - a.amount[WIDTH]);
}

/** @param {import("./sums.js").Sums} sums */
export function inverted(sums) {
  return new Box(null, 0, sums.whole, (box) => {
    const walks = [];
    for (const leaf of leaves) {
      if (!sums.isEmpty(leaf, leaf + 1)) walks.push(leaf, leaf);
    }
    return callersOf(sums, box, walks);
  });
}
