// The pane beside a list, which follows the list's selection.
import { fill, h } from './dom.js';
import { restoreScrolling } from './scrolling.js';
import { errorState } from './widgets.js';

/** @typedef {import('./dom.js').Child} Child */

const PAUSE_MILLISECONDS = 60; // so that a held arrow key asks no question for the rows it passes
const PATIENCE_MILLISECONDS = 100;

/** @param {number} milliseconds */
function sleep(milliseconds) {
  return new Promise((resolve) => window.setTimeout(resolve, milliseconds));
}

/**
 * Resolves once the first content is there, or else soon, so that a slow pane delays no list.
 * @param {string} style more classes @param {() => Promise<Child[]>} first
 */
export async function detailPane(style, first) {
  const element = h('div', `pane ${style}`, h('div', 'state', 'Loading…'));
  let turn = 0;

  /** @param {() => Promise<Child[]>} load @param {number} pause */
  async function show(load, pause = PAUSE_MILLISECONDS) {
    const mine = ++turn;
    element.setAttribute('aria-busy', 'true');
    await sleep(pause);
    if (mine !== turn || (pause && !element.isConnected)) return;
    const content = await load().catch((error) => [errorState(error)]);
    if (mine !== turn) return;
    fill(element, content);
    element.removeAttribute('aria-busy');
    if (element.isConnected) restoreScrolling(element);
  }
  await Promise.race([show(first, 0), sleep(PATIENCE_MILLISECONDS)]);
  return { element, show };
}

/** The row that the URL names, else the first with a key. */
export function startingRow(
  /** @type {import('./types.js').Table} */ { rows },
  /** @type {string | undefined} */ key,
) {
  const named = rows.findIndex((row) => row.keys[0] === key);
  return named >= 0 ? named : rows.findIndex((row) => row.keys[0] !== null);
}
