// Shorter forms of the long names that templates give to functions.

/**
 * The name without what stands in <> and (), or all of it if those do not pair up.
 * @param {string} name
 */
function withoutBrackets(name) {
  let depth = 0;
  let outside = "";
  // The brackets in an operator's name enclose nothing.
  for (const [piece] of name.matchAll(/operator(?:\(\)|[<>=-]*)|[<>()]|[^<>()o]+|o/g)) {
    if (piece === "<" || piece === "(") depth++;
    if (depth === 0) outside += piece;
    if ((piece === ">" || piece === ")") && --depth < 0) return name;
  }
  return depth === 0 && outside ? outside.trimEnd() : name;
}

/** @type {Map<string, string>} */
const plainNames = new Map();

/** @param {string} name */
export function plainName(name) {
  const plain = plainNames.get(name) ?? withoutBrackets(name);
  plainNames.set(name, plain);
  return plain;
}

/**
 * Leaves out first what stands in brackets, then the outer scopes, and then the end.
 * @param {string} name
 * @param {number} length
 */
export function nameToFit(name, length) {
  if (name.length <= length) return name;
  let text = plainName(name);
  while ((text.length > length || text.startsWith("::")) && /::./.test(text)) {
    text = text.slice(text.indexOf("::") + 2);
  }
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}
