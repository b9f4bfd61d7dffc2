// The overview's findings, each a link to its filter, and each file's apart.
import { ask } from './api.js';
import { linkTo } from './state.js';
import { storyOf } from './story/story.js';
import { prose } from './widgets.js';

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
    clauses: [{ how: 'set', text: filter, label: title }],
  });
}

/** @param {AbortSignal} signal @param {number} experiment counted from 1; 0 for all together */
export async function findingsList(signal, experiment) {
  const story = await ask('findings', { experiment, pictures: true }, signal);
  return storyOf(story, { prose, linkOf, unfolded: 1, listed: LISTED_FINDINGS });
}
