// Places the boxes of a flame graph in rows, and draws the rows that are in sight.
import { hatching, isDark, MATCH_PAINT, paintOfBox, paints, shadeOf } from "./colours.js";
import { hasWaits } from "./data.js";
import { freshContext, styleValue } from "./dom.js";
import { nameToFit } from "./names.js";
import { WIDTH } from "./sums.js";

export const ROW_HEIGHT = 19;
const NARROWEST = 1;
const INDENT = 4;
const FEWEST_CHARACTERS = 3;
const DIMMED = 0.35;

/**
 * Without a box, it stands for a run of boxes that are too narrow to draw.
 * @typedef {{box: import("./tree.js").Box | null, x: number, width: number}} Placed
 */

/**
 * @param {Placed} parent
 * @param {number} scale
 * @param {Placed[]} row
 */
function placeChildren(parent, scale, row) {
  let x = parent.x;
  /** @type {Placed | null} */
  let run = null;
  for (const box of parent.box?.children ?? []) {
    const width = box.amount[WIDTH] * scale;
    if (width >= NARROWEST) {
      run = null;
      row.push({ box, x, width });
    } else if (run) {
      run.width += width;
    } else {
      row.push((run = { box: null, x, width }));
    }
    x += width;
  }
}

/**
 * Rows from the top, each from left to right.
 * @param {import("./tree.js").Box} top
 * @param {number} width
 */
export function layOut(top, width) {
  /** @type {Placed[][]} */
  const rows = [];
  /** @type {Placed[]} */
  let row = top.amount[WIDTH] ? [{ box: top, x: 0, width }] : [];
  while (row.length) {
    rows.push(row);
    row = [];
    for (const parent of rows[rows.length - 1])
      placeChildren(parent, width / top.amount[WIDTH], row);
  }
  return rows;
}

class Painter {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {import("./search.js").Search} search
   */
  constructor(canvas, search) {
    this.search = search;
    this.context = freshContext(canvas);
    this.context.font = `11px ${styleValue("--mono")}`;
    this.context.textBaseline = "middle";
    this.characterWidth = this.context.measureText("0").width;
    this.hatching = hatching(this.context);
    this.ink = isDark() ? "#fff" : "#1b1d22";
    this.filler = styleValue("--line");
  }

  /**
   * @param {string | CanvasPattern} fill
   * @param {number} x
   * @param {number} y
   * @param {number} width
   */
  fill(fill, x, y, width) {
    this.context.fillStyle = fill;
    this.context.fillRect(x, y, width, ROW_HEIGHT - 1);
  }

  /**
   * A box with waits is divided among the states in proportion.
   * @param {import("./tree.js").Box} box
   * @param {number} x
   * @param {number} y
   * @param {number} width
   */
  fillBox(box, x, y, width) {
    const paint = this.search.matches[box.label] ? MATCH_PAINT : paintOfBox(box);
    if (hasWaits && paint !== MATCH_PAINT && paint !== paints.root) {
      let left = x;
      [paint, paints.blocked, paints.preempted].forEach((statePaint, channel) => {
        const share = (width * box.amount[channel]) / box.amount[WIDTH];
        if (share) this.fill(shadeOf(box, statePaint), left, y, share);
        left += share;
      });
    } else {
      this.fill(shadeOf(box, paint), x, y, width);
    }
    if (paint.isHatched) this.fill(this.hatching, x, y, width);
  }

  /**
   * @param {string} name
   * @param {number} x
   * @param {number} y
   * @param {number} width
   */
  write(name, x, y, width) {
    const room = width - 2 * INDENT;
    const fitting = Math.floor(room / this.characterWidth);
    if (fitting < FEWEST_CHARACTERS) return;
    this.context.fillStyle = this.ink;
    this.context.fillText(nameToFit(name, fitting), x + INDENT, y + ROW_HEIGHT / 2, room);
  }

  /**
   * @param {Placed} placed
   * @param {number} y
   */
  draw({ box, x, width }, y) {
    const inner = width - Math.min(1, width / 4);
    const isDimmed = this.search.isActive && !(box && this.search.matches[box.label]);
    this.context.globalAlpha = isDimmed ? DIMMED : 1;
    if (!box) {
      this.fill(this.filler, x, y, inner);
      return;
    }
    this.fillBox(box, x, y, inner);
    this.context.globalAlpha = isDimmed ? 2 * DIMMED : 1;
    this.write(box.name, x, y, width);
  }
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Placed[][]} rows
 * @param {number} scrollTop
 * @param {import("./search.js").Search} search
 */
export function drawRows(canvas, rows, scrollTop, search) {
  const painter = new Painter(canvas, search);
  const end = Math.min(rows.length, (scrollTop + canvas.clientHeight) / ROW_HEIGHT);
  for (let depth = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT)); depth < end; depth++) {
    const y = depth * ROW_HEIGHT - Math.round(scrollTop);
    for (const placed of rows[depth]) painter.draw(placed, y);
  }
}
