// The pane beside a list, which follows the list's selection.
import { fill, h } from './dom.js';
import { errorState } from './widgets.js';

/** @typedef {import('./dom.js').Child} Child */

const PAUSE_MILLISECONDS = 60; // so that a held arrow key asks no question for the rows it passes

/** @param {string} style more classes @param {Child[]} first what it starts with */
export function detailPane(style, first) {
  const element = h('div', `pane ${style}`, first);
  let [turn, timer] = [0, 0];

  /** @param {() => Promise<Child[]>} load */
  function show(load) {
    const mine = ++turn;
    element.setAttribute('aria-busy', 'true');
    window.clearTimeout(timer);
    timer = window.setTimeout(async () => {
      const content = await load().catch((error) => [errorState(error)]);
      if (mine !== turn) return;
      fill(element, content);
      element.removeAttribute('aria-busy');
      element.querySelector('[data-reveal]')?.scrollIntoView({ block: 'center' });
    }, PAUSE_MILLISECONDS);
  }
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
