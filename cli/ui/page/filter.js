// The filter as a list of clauses, with undo and redo.
import { go, onStateChange, state } from './state.js';

/** @typedef {import('./state.js').Clause} Clause */

/** @type {Clause[][]} */
const past = [];
/** @type {Clause[][]} */
const future = [];
let present = state.clauses;

// However the filter changed, by Back or by a link too, undo restores it.
onStateChange(() => {
  if (JSON.stringify(state.clauses) === JSON.stringify(present)) return;
  past.push(present);
  future.length = 0;
  present = state.clauses;
});

/** @param {Clause[][]} from @param {Clause[][]} onto */
function step(from, onto) {
  const clauses = from.pop();
  if (!clauses) return;
  onto.push(present);
  present = clauses;
  go({ clauses });
}

export const undo = () => step(past, future);
export const redo = () => step(future, past);
export const canUndo = () => past.length > 0;
export const canRedo = () => future.length > 0;

/** Joins the clauses from left to right, as --set, --and and --or do. */
export function filterText() {
  return state.clauses.reduce(
    (filter, { how, text }) =>
      filter ? `(${filter}) ${how === 'or' ? '||' : '&&'} (${text})` : text,
    '',
  );
}

/** The filter and one more clause, for a view's own question. @param {string} clause */
export function narrowedTo(clause) {
  return state.clauses.length ? `(${filterText()}) && (${clause})` : clause;
}

/** @param {Clause} clause */
export function applyClause(clause) {
  go({ clauses: clause.how === 'set' ? [clause] : [...state.clauses, clause] });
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
