// The overview's findings, each a link to its filter, and each file's apart.
import { ask } from './api.js';
import { linkTo, state } from './state.js';
import { storyOf } from './story/story.js';

const LISTED_FINDINGS = 4;

/** Where a kind of finding is best explored, if not by source line. @type {Record<string, string>} */
const TABS = {
  'false-sharing': 'line',
  'true-sharing': 'line',
  'lock-contention': 'locks',
  spin: 'locks',
  stall: 'timeline',
  serial: 'timeline',
  imbalance: 'object:Vaddr',
  layout: 'object:Field',
};

/** @param {import('./story/parts.js').Finding} finding @param {string} title */
function linkOf({ kind, filter }, title) {
  const tab = TABS[kind] ?? 'object:SourceLine';
  return linkTo({
    tab,
    options: tab === 'line' ? { overlay: filter } : {},
    clauses: [
      { how: 'set', text: filter, label: title },
      ...state.clauses.filter(({ how }) => how === 'during'),
    ],
  });
}

/** @param {import('./types.js').Context} context @param {number} experiment counted from 1; 0 for all together */
export async function findingsList({ signal, during }, experiment) {
  const story = await ask('findings', { experiment, during, pictures: true }, signal);
  return storyOf(story, { linkOf, unfolded: 1, listed: LISTED_FINDINGS });
}
