// The findings, each a link to its filter and its evidence.
import { ask } from './api.js';
import { h } from './dom.js';
import { countOf, percent } from './format.js';
import { linkTo } from './state.js';
import { notes, prose } from './widgets.js';

/**
 * @typedef {{kind: string, heading: string, share: number, address: string | null,
 *   object: string | null, filter: string, summary: string, advice: string,
 *   evidence: {proposed_layout?: string}}} Finding
 * @typedef {{findings: Finding[], share_of: string, enough_samples: boolean, notes: string[],
 *   breakdown: {name: string, share: number}[],
 *   unjudged: {what: string, share: number, why: string, remedy: string}[]}} Diagnosis
 */

const OPEN_FINDINGS = 4;

const LEAST_PART = 0.005;

/** Where a kind of finding is best seen, if not by source line. @type {Record<string, string>} */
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

/** @param {Finding} finding */
function findingLink({ kind, heading, share, address, object, filter, summary, advice, evidence }) {
  const tab = TABS[kind] ?? 'object:SourceLine';
  const subject = object ?? address;
  const title = subject ? `${heading}: ${subject}` : heading;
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
    evidence.proposed_layout !== undefined && h('pre', 'faint', evidence.proposed_layout),
  );
}

/** @param {Diagnosis} diagnosis */
function breakdownLine({ breakdown }) {
  const parts = breakdown
    .filter(({ share }) => share >= LEAST_PART)
    .sort((one, other) => other.share - one.share)
    .map(({ name, share }) => `${name} ${percent(share)}`);
  return parts.length > 0 && prose(`Thread time, apart from waits for work: ${parts.join(', ')}.`);
}

/** @param {Diagnosis} diagnosis */
function unjudgedLines({ unjudged }) {
  return unjudged.map(({ what, share, why, remedy }) =>
    prose(`Not judged: ${what}${share ? ` (${percent(share)})` : ''}. ${why} ${remedy}`),
  );
}

/** @param {AbortSignal} signal */
export async function findingsList(signal) {
  /** @type {Diagnosis} */
  const answer = await ask('findings', {}, signal);
  const links = answer.findings.map(findingLink);
  const allClear = answer.unjudged.length
    ? 'No findings, but not all of the run could be judged.'
    : 'No findings. The tables below show where the time goes.';
  const none = answer.enough_samples ? allClear : 'Too few samples to tell.';
  const rest = links.splice(OPEN_FINDINGS);
  return h(
    'div',
    {},
    breakdownLine(answer),
    links.length ? links : prose(none),
    rest.length > 0 &&
      h('details', {}, h('summary', {}, countOf(rest.length, 'smaller finding')), rest),
    unjudgedLines(answer),
    notes([...(links.length ? [`Percentages are of ${answer.share_of}.`] : []), ...answer.notes]),
  );
}
