// What is on view. It lives in the address, so that a view can be linked to and Back undoes a step.

const DEFAULTS = {
  view: "flame",
  /** The labels on the way to the zoomed box, with dots between them. */
  zoom: "",
  search: "",
  /** "name:NAME" or "tid:ID". */
  thread: "",
  cpu: "",
  /** "FROM-TO" in slots of time; TO is not included. */
  range: "",
  /** The key of a column, after a minus sign for its other direction. */
  sort: "",
  /** The label whose callers and callees are shown. */
  function: "",
  theme: "",
};

/** @typedef {typeof DEFAULTS} ViewState */

const KEYS = /** @type {(keyof ViewState)[]} */ (Object.keys(DEFAULTS));

/** Browsers refuse a page that rewrites its address very often. */
const ADDRESS_DELAY_MS = 150;

export const state = { ...DEFAULTS };

let onChange = () => {};
let addressTimer = 0;

function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  clearTimeout(addressTimer);
  for (const key of KEYS) state[key] = fields.get(key) ?? DEFAULTS[key];
  onChange();
}

function address() {
  const changed = KEYS.filter((key) => state[key] !== DEFAULTS[key]);
  return `#${new URLSearchParams(changed.map((key) => [key, state[key]]))}`;
}

/**
 * Takes a step that Back undoes.
 * @param {Partial<ViewState>} changes
 */
export function go(changes) {
  Object.assign(state, changes);
  clearTimeout(addressTimer);
  if (address() !== (location.hash || "#")) history.pushState(null, "", address());
  onChange();
}

/**
 * For typing and dragging, whose many small changes are not steps.
 * @param {Partial<ViewState>} changes
 */
export function adjust(changes) {
  Object.assign(state, changes);
  clearTimeout(addressTimer);
  addressTimer = setTimeout(() => history.replaceState(null, "", address()), ADDRESS_DELAY_MS);
  onChange();
}

/** @param {() => void} listener is called now, and after every change */
export function watchState(listener) {
  onChange = listener;
  addEventListener("popstate", readAddress);
  readAddress();
}
