// The keys that work anywhere, as one table from which their help is made too.
import { copyCommand } from './command.js';
import { openDefineDialog } from './define_dialog.js';
import { h, part } from './dom.js';
import { redo, undo } from './filter.js';
import { applyEntry, focusEntry, keepStacks } from './filter_bar.js';
import { openDialog } from './overlays.js';
import { go } from './state.js';
import { openTabChooser, stepTab, toggleTheme } from './tabs.js';
import { facts } from './widgets.js';

function focusView() {
  /** @type {HTMLElement | null} */
  const first = part('view').querySelector('[tabindex="0"]');
  first?.focus();
}

/** @type {[key: string, help: string, action: () => unknown][]} */
const KEYS = [
  [']', 'Next tab', () => stepTab(1)],
  ['[', 'Previous tab', () => stepTab(-1)],
  ['v', 'Move to the table or picture', focusView],
  ['/', 'Edit the clause; Enter applies it with AND', focusEntry],
  ['s', 'SET the clause', () => applyEntry('set')],
  ['a', 'AND the clause', () => applyEntry('and')],
  ['o', 'OR the clause', () => applyEntry('or')],
  ['c', 'Only stacks containing the selected function', keepStacks],
  ['u', 'Undo the last change to the filter', undo],
  ['r', 'Redo it', redo],
  ['x', 'Clear the filter', () => go({ clauses: [] })],
  ['y', 'Copy as command', copyCommand],
  ['n', 'New object', openDefineDialog],
  ['t', 'Choose tabs', openTabChooser],
  ['d', 'Switch between light and dark', toggleTheme],
  ['?', 'This list', showKeys],
];

/** @type {[string, string][]} */
const KEYS_OF_VIEWS = [
  ['Arrows', 'Move; with Shift, extend the selection; with Ctrl, keep it'],
  ['Space', 'Add the row to the selection, or take it out'],
  ['Enter', 'Open the row: AND its clause, show its source or stack, or zoom into its addresses'],
  ['+ −', 'Zoom a picture; so does Ctrl with the wheel'],
];

export function showKeys() {
  const all = [...KEYS, ...KEYS_OF_VIEWS];
  openDialog('Keys', [facts(all.map(([key, help]) => [h('kbd', {}, key), help]))]);
}

export function startKeyboard() {
  document.addEventListener('keydown', (event) => {
    const target = /** @type {Element} */ (event.target);
    const altGraph = event.getModifierState('AltGraph');
    if (event.defaultPrevented || target.closest('input, select, dialog')) return;
    if (event.metaKey || (!altGraph && (event.ctrlKey || event.altKey))) return;
    const action = KEYS.find(([key]) => key === event.key.toLowerCase())?.[2];
    if (!action) return;
    event.preventDefault();
    action();
  });
}
