// What every view of code does with a function: compose its clause, and link to its other views.
import { anyOf, stacksContaining } from './filter.js';
import { propose } from './filter_bar.js';
import { linkTo } from './state.js';

/**
 * @param {{key: string, name: string}[]} chosen
 * @param {boolean} [inclusive] the clause keeps the stacks that contain them, not only their own cost
 */
export function proposeFunctions(chosen, inclusive = false) {
  const functions = [...new Map(chosen.map((each) => [each.key, each])).values()];
  if (!functions.length) return propose(null);
  if (inclusive) return propose(stacksContaining(functions));
  return propose({
    text: anyOf(functions.map(({ key }) => `LEAF == ${key}`)),
    label: `Function: ${functions.map(({ name }) => name).join(', ')}`,
    functions,
  });
}

/** @param {string} key of a function @param {number} [line] to show; else its hottest */
export function sourceLink(key, line = 0) {
  return linkTo({
    tab: 'source',
    options: { function: key, ...(line ? { line: String(line) } : {}) },
  });
}

/** @param {string} key of a function */
export function disassemblyLink(key) {
  return linkTo({ tab: 'disassembly', options: { function: key } });
}
