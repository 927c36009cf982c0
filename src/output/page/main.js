// Brings the page in line with the state, and works out again only what a change has touched.
import { setUpControls, showControls } from "./controls.js";
import { oncePerFrame, part } from "./dom.js";
import { FlameView } from "./flame_view.js";
import { Search } from "./search.js";
import { state, watchState } from "./state.js";
import { Strip } from "./strip.js";
import { Sums, WIDTH } from "./sums.js";
import { FunctionTable } from "./table.js";
import { inverted, topDown } from "./tree.js";

/**
 * Keeps the last result of `compute` for as long as its inputs stay the same.
 *
 * @template T
 * @param {() => unknown[]} inputs
 * @param {() => T} compute
 */
function remembered(inputs, compute) {
  /** @type {{inputs: unknown[], value: T} | null} */
  let last = null;
  return () => {
    const now = inputs();
    if (!last || last.inputs.some((input, index) => input !== now[index])) {
      last = { inputs: now, value: compute() };
    }
    return last.value;
  };
}

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const strip = new Strip();
const table = new FunctionTable();

const currentSums = remembered(
  () => [state.thread, state.cpu, state.range],
  () => new Sums(),
);
const currentSearch = remembered(
  () => [state.search],
  () => new Search(state.search),
);
const currentRoot = remembered(
  () => [currentSums(), state.view === "inverted"],
  () => (state.view === "inverted" ? inverted : topDown)(currentSums()),
);
const weighStrip = remembered(
  () => [state.thread, state.cpu, currentSearch()],
  () => strip.weigh(currentSearch()),
);
const flameView = remembered(
  () => [],
  () => new FlameView(currentRoot(), currentSearch()),
);

function render() {
  const sums = currentSums();
  const search = currentSearch();
  const showsTable = state.view === "table";
  document.documentElement.dataset.theme = state.theme || (systemIsDark.matches ? "dark" : "light");
  showControls(sums, search);
  weighStrip();
  strip.draw();
  part("graph").hidden = showsTable;
  part("functions").hidden = !showsTable;
  part("nothing").hidden = sums.whole[WIDTH] > 0;
  if (showsTable) table.show(sums, search);
  else flameView().show(currentRoot().follow(state.zoom), search);
}

setUpControls();
watchState(oncePerFrame(render));
systemIsDark.addEventListener("change", render);
