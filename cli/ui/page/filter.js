// The filter as a list of clauses, with undo and redo.
import { rangeClause, rangeOf, splitEntry } from './during.js';
import { recall, remember } from './session.js';
import { go, onStateChange, state } from './state.js';

/** @typedef {import('./state.js').Clause} Clause */

const UNDO_STEPS = 100;

/** @type {{past: Clause[][], future: Clause[][], present: Clause[]}} */
const steps = recall('filters') ?? { past: [], future: [], present: state.clauses };

// However the filter changed, by Back or by a link too, undo restores it.
onStateChange(() => {
  if (JSON.stringify(state.clauses) !== JSON.stringify(steps.present)) {
    steps.past = [...steps.past, steps.present].slice(-UNDO_STEPS);
    steps.future = [];
    steps.present = state.clauses;
  }
  remember('filters', steps);
});

/** @param {Clause[][]} from @param {Clause[][]} onto */
function step(from, onto) {
  const clauses = from.pop();
  if (!clauses) return;
  onto.push(steps.present);
  steps.present = clauses;
  go({ clauses });
}

export const undo = () => step(steps.past, steps.future);
export const redo = () => step(steps.future, steps.past);
export const canUndo = () => steps.past.length > 0;
export const canRedo = () => steps.future.length > 0;

/** @param {Clause} clause */
export const isExpression = ({ how }) => how !== 'during';

/** While the user picks another row, the last narrowing clause and the ORs after it rest. */
export function clausesInForce() {
  const { clauses, options } = state;
  if (!options.wider) return clauses;
  const narrowing = clauses.map(({ how }) => how === 'set' || how === 'and').lastIndexOf(true);
  return clauses.filter((clause, index) => index < narrowing || !isExpression(clause));
}

/** Joins the clauses from left to right, as --set, --and and --or do. */
export function filterText() {
  return clausesInForce()
    .filter(isExpression)
    .reduce(
      (filter, { how, text }) =>
        filter ? `(${filter}) ${how === 'or' ? '||' : '&&'} (${text})` : text,
      '',
    );
}

/** The filter and one more clause, for a view's own question. @param {string} clause */
export function narrowedTo(clause) {
  return filterText() ? `(${filterText()}) && (${clause})` : clause;
}

/** A second range of time narrows the first, unless they do not meet. @param {Clause} clause */
export function applyClause({ how, text, label }) {
  const { expression, range } = splitEntry(text);
  const before = how === 'set' ? [] : state.clauses;
  const clauses = before.filter(isExpression);
  if (expression) clauses.push({ how, text: expression, label });
  const earlier = rangeOf(before);
  const shared = range &&
    earlier && {
      from: Math.max(range.from, earlier.from),
      to: Math.min(range.to, earlier.to),
    };
  const during = shared && shared.from < shared.to ? shared : (range ?? earlier);
  go({ clauses: during ? [...clauses, rangeClause(during)] : clauses });
}

/** @param {number} index */
export function removeClause(index) {
  go({ clauses: state.clauses.filter((_, other) => other !== index) });
}

/** A clause that keeps what any of these keeps. @param {string[]} clauses */
export function anyOf(clauses) {
  const parts = clauses.map((clause) => /^([\w()]+) == (\w+)$/.exec(clause));
  if (clauses.length > 1 && parts.every((match) => match && match[1] === parts[0]?.[1])) {
    return `${parts[0]?.[1]} IN (${parts.map((match) => match?.[2]).join(',')})`;
  }
  return clauses.join(' || ');
}

/** @param {string | null} thread */
export function threadClause(thread) {
  return thread === null ? '!KNOWN(THREAD_UID)' : `THREAD_UID == ${thread}`;
}

/** @param {{key: string, name: string}[]} functions */
export function stacksContaining(functions) {
  return {
    text: `(${functions.map(({ key }) => key).join(',')}) SOME IN STACK`,
    label: `stack contains ${functions.map(({ name }) => name).join(' or ')}`,
  };
}
