// Starts the page, and draws the current view whenever the state changes.
import { ask } from './api.js';
import { watchDefinitions } from './definitions.js';
import { fill, part } from './dom.js';
import { rangeClause } from './during.js';
import { filterText } from './filter.js';
import { startFilterBar, withdrawProposal } from './filter_bar.js';
import { showKeys, startKeyboard } from './keyboard.js';
import { hideTooltip } from './overlays.js';
import { loadSummary, summary } from './recording.js';
import { enterStep, keepers, restoreScrolling, watchScrolling } from './scrolling.js';
import { follow, linkTo, onStateChange, refresh, state } from './state.js';
import { currentTab, startTabs } from './tabs.js';
import { startTheme } from './theme.js';
import { errorState } from './widgets.js';

const RESIZE_PAUSE_MILLISECONDS = 150;

const main = part('view');
let drawing = new AbortController();
let focusedKey = '';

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
  main.setAttribute('aria-busy', 'false'); // first, or the new content would start out dimmed
  fill(main, content);
  enterStep(tab);
  restoreScrolling(main);
  hideTooltip();
  restoreFocus();
}

async function draw() {
  drawing.abort();
  drawing = new AbortController();
  const { signal } = drawing;
  const tab = currentTab();
  const filter = filterText();
  const during = state.clauses.find(({ how }) => how === 'during')?.text;
  document.title = `${tab.title} · ${part('files').textContent} · mobj`;
  main.setAttribute('aria-busy', 'true');
  withdrawProposal();
  const content = await tab
    .view({
      options: state.options,
      filter,
      during,
      signal,
      ask: (route, parameters) => ask(route, { filter, during, ...parameters }, signal),
      width: main.clientWidth,
      height: main.clientHeight,
    })
    .catch((error) => [errorState(error)]);
  if (!signal.aborted) show(tab.id, content);
}

/** Those of mobj ui's command line. */
function startingClauses() {
  const { filter, during } = summary;
  /** @type {import('./state.js').Clause[]} */
  const clauses = filter ? [{ how: 'set', text: filter }] : [];
  if (!during) return clauses;
  const to = Math.min(during.to, Math.max(summary.to, during.from + 1)); // it may have no end
  return [...clauses, rangeClause({ from: during.from, to })];
}

function start() {
  fill(part('files'), summary.files.map((path) => path.replace(/.*\//, '')).join(', '));
  part('files').title = summary.files.join('\n');
  startFilterBar();
  startTabs(showKeys);
  startKeyboard();
  watchScrolling();
  watchDefinitions();
  onStateChange(draw);
  document.addEventListener('focusin', ({ target }) => {
    focusedKey = /** @type {HTMLElement} */ (target).dataset.keep ?? '';
  });
  let timer = 0;
  window.addEventListener('resize', () => {
    window.clearTimeout(timer);
    timer = window.setTimeout(draw, RESIZE_PAUSE_MILLISECONDS);
  });
  const clauses = startingClauses();
  if (location.hash || !clauses.length) refresh();
  else follow(linkTo({ clauses }), true);
}

startTheme(refresh);
try {
  await loadSummary();
  start();
} catch (error) {
  onStateChange(() => location.reload());
  show('', [errorState(error)]);
}
