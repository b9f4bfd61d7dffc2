// The command line that prints what the page shows.
import { clausesInForce } from './filter.js';
import { copy } from './overlays.js';
import { summary } from './recording.js';

let shown = { verb: 'report', options: [''], filtered: true };

/** A view says which command matches it. A range of time applies even unfiltered. @param {string[]} options */
export function matchCommand(options, verb = 'report', filtered = true) {
  shown = { verb, options, filtered };
}

/** @param {string} word */
function quote(word) {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

export function copyCommand() {
  const clauses = clausesInForce().filter(({ how }) => shown.filtered || how === 'during');
  const filter = clauses.flatMap(({ how, text }) => [`--${how}`, text]);
  const words = ['mobj', shown.verb, ...summary.arguments, ...filter, ...shown.options];
  return copy(words.map(quote).join(' '));
}
