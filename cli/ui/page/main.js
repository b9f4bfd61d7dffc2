// Starts the page, and draws the current view whenever the state changes.
import { ask } from './api.js';
import { fill, part } from './dom.js';
import { filterText } from './filter.js';
import { startFilterBar, withdrawProposal } from './filter_bar.js';
import { showKeys, startKeyboard } from './keyboard.js';
import { hideTooltip } from './overlays.js';
import { loadSummary, summary } from './recording.js';
import { follow, linkTo, onStateChange, refresh, state } from './state.js';
import { currentTab, startTabs } from './tabs.js';
import { startTheme } from './theme.js';
import { errorState } from './widgets.js';

const RESIZE_PAUSE_MILLISECONDS = 150;

const main = part('view');
let drawing = new AbortController();
let drawnTab = '';
let focusedKey = '';

/** @param {ParentNode} root @returns {HTMLElement[]} */
function keepers(root) {
  return [.../** @type {NodeListOf<HTMLElement>} */ (root.querySelectorAll('[data-keep]'))];
}

/** Gives the focus back when its element was drawn anew. */
function restoreFocus() {
  if (document.activeElement !== document.body || !focusedKey) return;
  const again = keepers(document).find((element) => element.dataset.keep === focusedKey);
  /** @type {HTMLElement | null} */
  const first = main.querySelector('[tabindex="0"]');
  (again?.matches(':disabled') ? first : (again ?? first))?.focus({ preventScroll: true });
}

/** @param {string} tab @param {import('./dom.js').Child[]} content */
function show(tab, content) {
  const scrolled = new Map(
    keepers(main).map((element) => [element.dataset.keep, element.scrollTop]),
  );
  main.setAttribute('aria-busy', 'false'); // first, or the new content would start out dimmed
  fill(main, content);
  for (const element of tab === drawnTab ? keepers(main) : []) {
    element.scrollTop = scrolled.get(element.dataset.keep) ?? 0;
  }
  main.querySelector('[data-reveal]')?.scrollIntoView({ block: 'center' });
  drawnTab = tab;
  hideTooltip();
  restoreFocus();
}

async function draw() {
  drawing.abort();
  drawing = new AbortController();
  const { signal } = drawing;
  const tab = currentTab();
  const filter = filterText();
  document.title = `${tab.title} · ${part('files').textContent} · mobj`;
  main.setAttribute('aria-busy', 'true');
  withdrawProposal();
  const content = await tab
    .view({
      options: state.options,
      filter,
      signal,
      ask: (route, parameters) => ask(route, { filter, ...parameters }, signal),
      width: main.clientWidth,
      height: main.clientHeight,
    })
    .catch((error) => [errorState(error)]);
  if (!signal.aborted) show(tab.id, content);
}

function start() {
  fill(part('files'), summary.files.map((path) => path.replace(/.*\//, '')).join(', '));
  part('files').title = summary.files.join('\n');
  startFilterBar();
  startTabs(showKeys);
  startKeyboard();
  onStateChange(draw);
  document.addEventListener('focusin', ({ target }) => {
    focusedKey = /** @type {HTMLElement} */ (target).dataset.keep ?? '';
  });
  let timer = 0;
  window.addEventListener('resize', () => {
    window.clearTimeout(timer);
    timer = window.setTimeout(draw, RESIZE_PAUSE_MILLISECONDS);
  });
  if (location.hash || !summary.filter) refresh();
  else follow(linkTo({ clauses: [{ how: 'set', text: summary.filter }] }), true);
}

startTheme(refresh);
try {
  await loadSummary();
  start();
} catch (error) {
  onStateChange(() => location.reload());
  show('', [errorState(error)]);
}
