// The flame graph on the page: zooming, breadcrumbs, the tooltip and the keys.
import { isFrame } from "./data.js";
import { find, make, oncePerFrame, onKeys, part } from "./dom.js";
import { drawRows, layOut, ROW_HEIGHT } from "./flame_draw.js";
import { go } from "./state.js";
import { WIDTH } from "./sums.js";
import { amountText, originText, shareText } from "./words.js";

const CRUMBS_AT_START = 2;
const CRUMBS_AT_END = 5;
const TOOLTIP_GAP = 14;

/** @param {import("./tree.js").Box} box */
function crumb(box) {
  const button = make("button", box.name);
  button.title = box.name;
  button.addEventListener("click", () => {
    go({ zoom: box.route });
    part("flame").focus();
  });
  return button;
}

/** @param {import("./tree.js").Box} top */
function showCrumbs(top) {
  const { path } = top;
  const crumbs = path.map(crumb);
  const surplus = path.length - CRUMBS_AT_START - CRUMBS_AT_END;
  if (surplus > 1) {
    const [last] = crumbs.splice(CRUMBS_AT_START, surplus).reverse();
    last.textContent = `${surplus} more`;
    crumbs.splice(CRUMBS_AT_START, 0, last);
  }
  part("crumbs").replaceChildren(...crumbs.flatMap((button) => ["›", button]).slice(1));
}

export class FlameView {
  /**
   * @param {import("./tree.js").Box} root
   * @param {import("./search.js").Search} search
   */
  constructor(root, search) {
    this.canvas = find("flame", HTMLCanvasElement);
    this.scroller = part("scroller");
    this.tooltip = part("tooltip");
    this.top = root;
    this.search = search;
    /** @type {import("./flame_draw.js").Placed[][]} */
    this.rows = [];
    /** @type {import("./tree.js").Box | null} under the pointer, or where the keys have led */
    this.marked = null;
    this.listenToPointer();
    this.listenToKeys();
    this.scroller.addEventListener(
      "scroll",
      oncePerFrame(() => this.draw()),
    );
    new ResizeObserver(() => this.arrange()).observe(this.scroller);
  }

  listenToPointer() {
    this.canvas.addEventListener("pointermove", (event) => this.hover(event));
    this.canvas.addEventListener("pointerleave", () => this.mark(null));
    this.canvas.addEventListener("click", (event) => {
      this.mark(this.boxAt(event));
      if (event.shiftKey) this.showFunction();
      else this.zoom(this.marked === this.top ? this.top.parent : this.marked);
    });
  }

  listenToKeys() {
    this.canvas.addEventListener("focus", () => this.mark(this.marked ?? this.top));
    onKeys(this.canvas, {
      ArrowUp: () => this.moveTo(this.marked === this.top ? null : this.marked?.parent),
      ArrowDown: () => this.moveDown(),
      ArrowLeft: () => this.moveSideways(-1),
      ArrowRight: () => this.moveSideways(1),
      Enter: () => this.zoom(this.marked),
      Backspace: () => this.zoom(this.top.parent),
      f: () => this.showFunction(),
      c: () => this.marked && navigator.clipboard?.writeText(this.marked.name),
    });
  }

  /**
   * @param {import("./tree.js").Box} top
   * @param {import("./search.js").Search} search
   */
  show(top, search) {
    const isNew = top !== this.top || !this.rows.length;
    if (top.route !== this.top.route) this.scroller.scrollTop = 0;
    this.top = top;
    this.search = search;
    if (isNew) {
      showCrumbs(top);
      this.mark(document.activeElement === this.canvas ? top : null);
    }
    this.arrange();
  }

  arrange() {
    this.rows = this.scroller.clientWidth ? layOut(this.top, this.scroller.clientWidth) : [];
    part("extent").style.height = `${this.rows.length * ROW_HEIGHT}px`;
    this.canvas.style.height = `${this.scroller.clientHeight}px`;
    this.draw();
    this.outline();
  }

  /** The outline is an element of its own, so that moving it draws no box again. */
  outline() {
    const depth = this.marked ? this.depthOf(this.marked) : -1;
    const placed = this.rows[depth]?.find(({ box }) => box === this.marked);
    part("outline").hidden = !placed;
    if (!placed) return;
    Object.assign(part("outline").style, {
      top: `${depth * ROW_HEIGHT}px`,
      left: `${placed.x}px`,
      width: `${placed.width - 1}px`,
      height: `${ROW_HEIGHT - 1}px`,
    });
  }

  /** @param {import("./tree.js").Box} box */
  depthOf(box) {
    return box.path.length - this.top.path.length;
  }

  draw() {
    drawRows(this.canvas, this.rows, this.scroller.scrollTop, this.search);
  }

  /** @param {import("./tree.js").Box} box */
  describe(box) {
    return amountText(box.amount, this.top.path[0].amount);
  }

  /** @param {import("./tree.js").Box | null} box */
  mark(box) {
    const shown = box ?? this.top;
    this.marked = box;
    this.tooltip.hidden = true;
    part("status").textContent = `${this.describe(shown)} · ${shown.name}`;
    this.outline();
  }

  /** @param {MouseEvent} event */
  boxAt({ offsetX, offsetY }) {
    const row = this.rows[Math.floor((offsetY + this.scroller.scrollTop) / ROW_HEIGHT)];
    return row?.find(({ x, width }) => x <= offsetX && offsetX < x + width)?.box ?? null;
  }

  /** @param {MouseEvent} event */
  hover(event) {
    const box = this.boxAt(event);
    if (box !== this.marked) this.mark(box);
    this.canvas.style.cursor = box ? "pointer" : "";
    if (!box) return;
    const { tooltip } = this;
    tooltip.replaceChildren(
      make("strong", box.name),
      make("div", originText(box.label), "origin"),
      make("div", this.describe(box)),
    );
    if (this.top.parent && box !== this.top) {
      tooltip.append(
        make("div", `${shareText(box.amount[WIDTH], this.top.amount[WIDTH])} of the zoomed box`),
      );
    }
    tooltip.hidden = false;
    tooltip.style.left = "0";
    const left = Math.min(event.clientX, innerWidth - tooltip.offsetWidth - 2 * TOOLTIP_GAP);
    const fitsBelow = event.clientY + tooltip.offsetHeight + TOOLTIP_GAP < innerHeight;
    tooltip.style.left = `${Math.max(0, left + TOOLTIP_GAP)}px`;
    tooltip.style.top = `${event.clientY + (fitsBelow ? TOOLTIP_GAP : -TOOLTIP_GAP - tooltip.offsetHeight)}px`;
  }

  /** @param {import("./tree.js").Box | null} box */
  zoom(box) {
    if (box) go({ zoom: box.route });
  }

  showFunction() {
    if (!this.marked || !isFrame(this.marked.label)) return;
    this.tooltip.hidden = true;
    go({ view: "table", function: String(this.marked.label) });
  }

  /**
   * The boxes of the row that lies `below` rows under that of `box`.
   * @param {import("./tree.js").Box} box
   */
  rowOf(box, below = 0) {
    const row = this.rows[this.depthOf(box) + below] ?? [];
    return row.flatMap((placed) => placed.box ?? []);
  }

  /** @param {import("./tree.js").Box | null | undefined} box */
  moveTo(box) {
    if (!box) return;
    const y = this.depthOf(box) * ROW_HEIGHT;
    const least = y + ROW_HEIGHT - this.scroller.clientHeight;
    this.scroller.scrollTop = Math.max(least, Math.min(this.scroller.scrollTop, y));
    this.mark(box);
  }

  moveDown() {
    const from = this.marked ?? this.top;
    const children = this.rowOf(from, 1).filter((box) => box.parent === from);
    this.moveTo(children.sort((a, b) => b.amount[WIDTH] - a.amount[WIDTH])[0]);
  }

  /** @param {number} step */
  moveSideways(step) {
    const from = this.marked ?? this.top;
    const row = this.rowOf(from);
    this.moveTo(row[row.indexOf(from) + step]);
  }
}
