// The command line that prints what the page shows.
import { clausesInForce } from './filter.js';
import { copy } from './overlays.js';
import { summary } from './recording.js';

let shown = { verb: 'report', options: [''], filtered: true };

/** A view says which command matches it. @param {string[]} options */
export function matchCommand(options, verb = 'report', filtered = true) {
  shown = { verb, options, filtered };
}

/** @param {string} word */
function quote(word) {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

export function copyCommand() {
  const filter = (shown.filtered ? clausesInForce() : []).flatMap(({ how, text }) => [
    `--${how}`,
    text,
  ]);
  const words = ['mobj', shown.verb, ...summary.arguments, ...filter, ...shown.options];
  return copy(words.map(quote).join(' '));
}
