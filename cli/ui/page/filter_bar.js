// The filter bar: the active clauses, and the next one, which views compose from a selection.
import { copyCommand } from './command.js';
import { fill, h, part } from './dom.js';
import { splitEntry } from './during.js';
import { expressionInput } from './expression_input.js';
import {
  applyClause,
  canRedo,
  canUndo,
  clausesInForce,
  filterText,
  isExpression,
  redo,
  removeClause,
  stacksContaining,
  undo,
} from './filter.js';
import { toast } from './overlays.js';
import { go, onStateChange, setOptions, state } from './state.js';
import { button } from './widgets.js';

/**
 * `label` says the clause in names. `functions` are the keys for "only stacks containing".
 * @typedef {{text: string, label?: string, functions?: {key: string, name: string}[]}} Proposal
 * @typedef {import('./state.js').How} How
 */

/** @type {Proposal | null} */
let proposal = null;

const entry = expressionInput(
  'Clause',
  'Select rows, or type a clause such as IS_STORE during 1.5s..2s',
  (text) => splitEntry(text).expression,
);
const meaning = h('span', { id: 'meaning', class: 'clip faint' });
const clauses = h('div', { id: 'clauses' });
const history = h('div', 'joined');
const picking = h('div', 'joined');
const stacksOnly = button('Only stacks containing', keepStacks, {
  hidden: true,
  title: 'Keep the events whose call stack holds the selected function (C)',
});
const appliers = /** @type {[How, string][]} */ ([
  ['set', 'Replace the filter with this clause (S)'],
  ['and', 'Narrow the filter to this clause (A)'],
  ['or', 'Widen the filter by this clause (O)'],
]).map(([how, title]) => button(how.toUpperCase(), () => applyEntry(how), { title }));

function updateButtons() {
  const text = entry.input.value.trim();
  for (const applier of appliers) {
    applier.disabled = !text || (applier.textContent === 'OR' && Boolean(splitEntry(text).range));
    applier.className = 'primary';
  }
  fill(meaning, entry.input.value === proposal?.text && proposal.label);
  meaning.hidden = !meaning.textContent;
  stacksOnly.hidden = !proposal?.functions?.length;
}

/** Puts a clause in the bar for the user to edit and apply. @param {Proposal | null} next */
export function propose(next) {
  proposal = next;
  entry.input.value = next?.text ?? '';
  entry.show(null);
  updateButtons();
}

/**
 * A view composes the clause of the row that it starts on, unless the user has typed one.
 * @param {AbortSignal} signal the view's @param {() => void} compose
 */
export function suggest(signal, compose) {
  const { value } = entry.input;
  if (!signal.aborted && (!value || value === proposal?.text)) compose();
}

/** Takes back a clause whose selection is gone; what the user typed stays. */
export function withdrawProposal() {
  if (entry.input.value === proposal?.text) propose(null);
}

/** @param {How} how */
export async function applyEntry(how) {
  const text = entry.input.value.trim();
  if (!text || (how === 'or' && splitEntry(text).range)) return;
  const composed = text === proposal?.text;
  const label = composed ? proposal?.label : undefined;
  if (!composed) {
    entry.input.setAttribute('aria-busy', 'true');
    const compiles = await entry.check();
    entry.input.removeAttribute('aria-busy');
    if (!compiles) {
      focusEntry();
      return;
    }
  }
  const warning = entry.element.textContent;
  if (warning) toast(warning);
  propose(null);
  applyClause({ how, text, label });
}

export function keepStacks() {
  const functions = proposal?.functions;
  if (!functions?.length) return;
  propose(null);
  applyClause({ how: 'and', ...stacksContaining(functions) });
}

export function focusEntry() {
  entry.input.focus();
}

/** @param {import('./state.js').Clause} clause @param {number} index */
function chip(clause, index) {
  const { how, label } = clause;
  const text = isExpression(clause) ? clause.text : `during ${clause.text}`;
  return [
    index > 0 && h('span', 'how', how.toUpperCase()),
    h(
      'span',
      { class: clausesInForce().includes(clause) ? 'chip' : 'chip resting', title: text },
      h(
        label ? 'span' : 'code',
        { class: 'clip', onclick: () => propose({ text, label }) },
        label ?? text,
      ),
      button('×', () => removeClause(index), {
        class: 'quiet',
        'aria-label': `Remove ${label ?? text}`,
      }),
    ),
  ];
}

function drawClauses() {
  const chips = state.clauses.flatMap(chip);
  fill(clauses, chips.length ? chips : h('span', 'faint', 'None: all events'));
  clauses.title = filterText();
  const { wider } = state.options;
  fill(
    picking,
    button('Pick another', () => setOptions({ wider: wider ? null : 1, page: null }), {
      disabled: !state.clauses.some(isExpression),
      'aria-pressed': String(Boolean(wider)),
      title: 'Show what the last clause leaves out, to select some of it and OR it',
    }),
  );
  fill(
    history,
    button('Undo', undo, { disabled: !canUndo(), title: 'Restore the filter before this one (U)' }),
    button('Redo', redo, { disabled: !canRedo(), title: 'Redo (R)' }),
    button('Clear', () => go({ clauses: [] }), {
      disabled: !chips.length,
      title: 'Remove every clause (X)',
    }),
  );
}

export function startFilterBar() {
  entry.input.addEventListener('input', updateButtons);
  entry.input.addEventListener('keydown', (event) => {
    if (event.key === 'Enter') applyEntry('and');
    if (event.key === 'Escape') entry.input.blur();
  });
  fill(
    part('filter'),
    h(
      'div',
      'row',
      h('span', 'caption', 'Filter'),
      clauses,
      picking,
      history,
      button('Copy as command', copyCommand, {
        title: 'Copy the command line that prints this view (Y)',
      }),
    ),
    h(
      'div',
      'row',
      h('span', 'caption', 'Clause'),
      entry.element,
      meaning,
      stacksOnly,
      h('div', 'joined', appliers),
    ),
  );
  onStateChange(drawClauses);
  updateButtons();
}
