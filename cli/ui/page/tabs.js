// The tabs: one table of views, and one tab for each chosen object.
import { chooseTabs } from './choosers.js';
import { openDefineDialog } from './define_dialog.js';
import { fill, h, part } from './dom.js';
import { compareView } from './views/compare.js';
import { flameView } from './views/flame.js';
import { functionsView } from './views/functions.js';
import { heatmapView } from './views/heatmap.js';
import { layoutView } from './views/layout.js';
import { lineView } from './views/line.js';
import { disassemblyView, sourceView } from './views/listing.js';
import { locksView } from './views/locks.js';
import { matrixView } from './views/matrix.js';
import { objectView } from './views/object.js';
import { overviewView } from './views/overview.js';
import { findObject, summary } from './recording.js';
import { follow, go, linkTo, onStateChange, refresh, state } from './state.js';
import { otherTheme, switchTheme } from './theme.js';
import { timelineView } from './views/timeline.js';
import { button } from './widgets.js';

/** @typedef {{id: string, title: string, group: string, view: import('./types.js').View}} Tab */

/** @type {Tab[]} */
const VIEWS = [
  { id: 'overview', title: 'Overview', group: '', view: overviewView },
  { id: 'compare', title: 'Compare', group: '', view: compareView },
  { id: 'timeline', title: 'Timeline', group: '', view: timelineView },
  { id: 'addresses', title: 'Address map', group: '', view: heatmapView },
  { id: 'line', title: 'Cache line', group: '', view: lineView },
  { id: 'matrix', title: 'Two objects', group: '', view: matrixView },
  { id: 'functions', title: 'Functions', group: 'Program', view: functionsView },
  { id: 'flame', title: 'Flame graph', group: 'Program', view: flameView },
  { id: 'source', title: 'Source', group: 'Program', view: sourceView },
  { id: 'disassembly', title: 'Disassembly', group: 'Program', view: disassemblyView },
  { id: 'layout', title: 'Layout', group: 'Program', view: layoutView },
  { id: 'locks', title: 'Locks', group: 'Program', view: locksView },
];

/** @param {string} name @returns {Tab} */
function objectTab(name) {
  return {
    id: `object:${name}`,
    title: name,
    group: 'Objects',
    view: (context) => objectView(name, context),
  };
}

/** The user's own objects, then the built-in ones that this recording can fill. */
function usualObjects() {
  const own = summary.objects.filter((object) => !object.built_in).map(({ name }) => name);
  const builtIn = [
    summary.has.paddr && 'PA_Line',
    'VA_Line',
    'Vaddr',
    'DataObject',
    'Field',
    summary.has.heap && 'AllocSite',
    'Thread',
    'CPU',
    'Core',
    'Seconds',
    'SourceLine',
    summary.files.length > 1 && 'Experiment',
  ];
  return [
    ...new Set([...own, ...builtIn.flatMap((name) => (name && findObject(name)?.name) || [])]),
  ];
}

function shownObjects() {
  return state.objects ?? usualObjects();
}

export function currentTab() {
  if (state.tab.startsWith('object:')) return objectTab(state.tab.slice('object:'.length));
  return VIEWS.find(({ id }) => id === state.tab) ?? VIEWS[0];
}

function shownTabs() {
  const views = VIEWS.filter(({ id }) => id !== 'compare' || summary.files.length > 1);
  const tabs = [...views, ...shownObjects().map(objectTab)];
  const current = currentTab();
  return tabs.some(({ id }) => id === current.id) ? tabs : [...tabs, current];
}

/** @param {number} step */
export function stepTab(step) {
  const tabs = shownTabs();
  const index = tabs.findIndex(({ id }) => id === currentTab().id);
  go({ tab: tabs[(index + step + tabs.length) % tabs.length].id });
}

export const openTabChooser = () => chooseTabs(shownObjects());

export function toggleTheme() {
  switchTheme();
  refresh();
}

/** @param {Tab} tab */
function tabLink({ id, title }) {
  /** @param {MouseEvent} event */
  function onclick(event) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    follow(linkTo({ tab: id }));
  }
  return h(
    'a',
    {
      class: 'clip',
      href: linkTo({ tab: id }),
      'data-keep': `tab ${id}`,
      onclick,
      'aria-current': id === currentTab().id && 'page',
    },
    title,
  );
}

/** @param {() => void} showKeys */
export function startTabs(showKeys) {
  const [list, footer] = [h('div', 'list'), h('footer')];
  fill(part('tabs'), list, footer);
  onStateChange(() => {
    const { scrollLeft, scrollTop } = list;
    fill(
      list,
      shownTabs().flatMap((tab, index, tabs) => [
        index > 0 && tab.group !== tabs[index - 1].group && h('h2', {}, tab.group),
        tabLink(tab),
      ]),
    );
    fill(
      footer,
      button('New object…', openDefineDialog, { class: 'quiet' }),
      button('Tabs…', openTabChooser, { class: 'quiet' }),
      button(otherTheme() === 'dark' ? 'Dark theme' : 'Light theme', toggleTheme, {
        class: 'quiet',
        'data-keep': 'theme',
      }),
      button('Keys', showKeys, { class: 'quiet' }),
    );
    list.scrollTo(scrollLeft, scrollTop);
    list.querySelector('[aria-current]')?.scrollIntoView({ block: 'nearest' });
  });
}
