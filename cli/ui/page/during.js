// The filter's range of time. Unlike a clause on TSTAMP, it cuts each wait at its ends.

/** @typedef {import('./types.js').TimeRange} TimeRange */

const AT_THE_END = /(?:^|\s+)during\s+(\d+(?:\.\d+)?)([mun]s|s|)\.\.(\d+(?:\.\d+)?)([mun]s|s|)$/;
/** @type {Record<string, number>} */
const NANOSECONDS = { '': 1e9, s: 1e9, ms: 1e6, us: 1e3, ns: 1 };

/** @param {number} time */
function seconds(time) {
  return (time / 1e9).toFixed(9).replace(/\.?0+$/, '');
}

/** As --during takes it. @param {TimeRange} range */
export function rangeText({ from, to }) {
  return `${seconds(from)}s..${seconds(to)}s`;
}

/** @param {TimeRange} range */
export function rangeLabel({ from, to }) {
  return `${seconds(from)} to ${seconds(to)} s`;
}

/** @param {TimeRange} range @returns {import('./state.js').Clause} */
export function rangeClause(range) {
  return { how: 'during', text: rangeText(range), label: `Time: ${rangeLabel(range)}` };
}

/**
 * The bar holds an expression, or `during FROM..TO`, or one and then the other.
 * @param {string} text
 * @returns {{expression: string, range: TimeRange | null}}
 */
export function splitEntry(text) {
  const match = AT_THE_END.exec(text.trim());
  if (!match) return { expression: text, range: null };
  const [from, to] = [1, 3].map((at) => Math.round(Number(match[at]) * NANOSECONDS[match[at + 1]]));
  return { expression: text.trim().slice(0, match.index), range: { from, to } };
}

/** @param {import('./state.js').Clause[]} clauses */
export function rangeOf(clauses) {
  return splitEntry(`during ${clauses.find(({ how }) => how === 'during')?.text}`).range;
}
