// Keeps the view's scroll positions with its step of the browser's history, for Back and reload.
import { part } from './dom.js';
import { recall, remember } from './session.js';

/** The view that is drawn: its tab, its step's name, and each `data-keep` element's position. */
let drawn = { tab: '', step: '', positions: /** @type {Record<string, number>} */ ({}) };

/** @param {ParentNode} root @returns {HTMLElement[]} */
export function keepers(root) {
  return [.../** @type {NodeListOf<HTMLElement>} */ (root.querySelectorAll('[data-keep]'))];
}

/** A new step on the same tab starts where the last one was. @param {string} tab */
export function enterStep(tab) {
  if (!history.state) history.replaceState({ step: `scroll ${Math.random()}` }, '');
  const { step } = history.state;
  drawn = { tab, step, positions: recall(step) ?? (tab === drawn.tab ? drawn.positions : {}) };
  remember(step, drawn.positions);
}

/** Where the user has not scrolled, the `data-reveal` element is shown. @param {ParentNode} root */
export function restoreScrolling(root) {
  root.querySelector('[data-reveal]')?.scrollIntoView({ block: 'center' });
  for (const element of keepers(root)) {
    element.scrollTop = drawn.positions[element.dataset.keep ?? ''] ?? element.scrollTop;
  }
}

export function watchScrolling() {
  /** @param {Event} event */
  function note({ target }) {
    const { dataset, scrollTop } = /** @type {HTMLElement} */ (target);
    if (!dataset.keep) return;
    drawn.positions[dataset.keep] = scrollTop;
    remember(drawn.step, drawn.positions);
  }
  part('view').addEventListener('scroll', note, { capture: true, passive: true });
}
