// The findings, each a link to its filter and its evidence.
import { ask } from './api.js';
import { h } from './dom.js';
import { countOf, percent } from './format.js';
import { linkTo } from './state.js';
import { notes, prose } from './widgets.js';

/**
 * @typedef {{kind: string, share: number, address: string | null, object: string | null,
 *   filter: string, summary: string, advice: string}} Finding
 */

const OPEN_FINDINGS = 4;

/** Where each kind of finding is best seen. @type {Record<string, [title: string, tab: string]>} */
const KINDS = {
  'false-sharing': ['False sharing', 'line'],
  'true-sharing': ['True sharing', 'line'],
  'lock-contention': ['Lock contention', 'locks'],
  spin: ['Spinning', 'locks'],
  stall: ['Stall', 'timeline'],
  imbalance: ['Imbalance', 'object:Vaddr'],
};

/** @param {Finding} finding */
function findingLink({ kind, share, address, object, filter, summary, advice }) {
  const [name, tab] = KINDS[kind] ?? [kind, 'timeline'];
  const subject = object ?? address;
  const title = subject ? `${name}: ${subject}` : name;
  const href = linkTo({
    tab,
    options: tab === 'line' ? { overlay: filter } : {},
    clauses: [{ how: 'set', text: filter, label: title }],
  });
  return h(
    'a',
    { class: 'finding', href, 'data-kind': kind, title: 'Set its filter and open its evidence' },
    h('span', 'share', percent(share)),
    h('b', 'clip', title),
    prose(summary),
    prose(`Fix: ${advice}`, 'faint'),
  );
}

/** @param {AbortSignal} signal */
export async function findingsList(signal) {
  /** @type {{findings: Finding[], share_of: string, enough_samples: boolean, notes: string[]}} */
  const answer = await ask('findings', {}, signal);
  const links = answer.findings.map(findingLink);
  const none = answer.enough_samples
    ? 'No findings. The tables below show where the time goes.'
    : 'Too few samples to tell.';
  const rest = links.splice(OPEN_FINDINGS);
  return h(
    'div',
    {},
    links.length ? links : prose(none),
    rest.length > 0 &&
      h('details', {}, h('summary', {}, countOf(rest.length, 'smaller finding')), rest),
    notes([...(links.length ? [`Percentages are of ${answer.share_of}.`] : []), ...answer.notes]),
  );
}
