// What a run's diagnosis says, drawn the same in the overview and in a report.
import { h } from '../dom.js';
import { count, countOf, duration, percent } from '../format.js';
import { prose } from '../prose.js';
import * as memory from './memory_pictures.js';
import { across, figure, key, shownTable, sourceLines } from './parts.js';
import { betterStruct } from './struct_pictures.js';
import * as threads from './thread_pictures.js';

/**
 * @typedef {import('./parts.js').Finding} Finding
 * @typedef {import('./parts.js').Story} Story
 * @typedef {(finding: Finding, lineSize: number) => import('../dom.js').Child} Picture
 * @typedef {object} Style
 * @property {(finding: Finding, title: string) => string} [linkOf] where a finding leads
 * @property {number} unfolded how many findings show their evidence unasked
 * @property {number} listed how many come before "smaller findings"
 */

const LEAST_PART = 0.005;
const ABOUT_LEVELS =
  'L1 to L3 are the caches. A fill buffer holds a line that an earlier miss has asked for, so it counts as a miss. The more cost lies past L2, the more a better layout or order of access can gain.';

/** The overview has tabs in place of the other tables. */
export const LEADING_TABLES = ['hot', 'levels'];

/** @type {Record<string, string>} */
const PART_COLOURS = {
  compute: 'running',
  memory: 'write',
  kernel: 'kernel',
  spin: 'spinning',
  'lock-wait': 'lock_wait',
  blocked: 'blocked',
  preempted: 'preempted',
};

/**
 * What is drawn for each kind, besides a shared line, a timeline and a better struct, which are drawn
 * for any finding that has one.
 * @type {Record<string, Picture[]>}
 */
const PICTURES = {
  'lock-contention': [threads.whoBlocksWhom],
  blocked: [threads.whoBlocksWhom],
  spin: [threads.spinners],
  'wake-storm': [threads.storm],
  stride: [memory.strideSteps, memory.footprint],
  'pointer-chase': [memory.chain, memory.sampledAddresses, memory.footprint],
  'random-access': [memory.sampledAddresses, memory.footprint],
  'kernel-lock': [
    threads.kernelEntries,
    threads.times('What the lock cost.', {
      spinning: 'spinning',
      asleep: 'asleep',
      taking: 'taking it',
    }),
  ],
  'page-churn': [
    threads.kernelEntries,
    threads.times('What the pages cost.', { cpu: 'in all', shootdowns: 'TLB shootdowns' }),
  ],
  'system-call': [threads.kernelEntries],
  imbalance: [threads.unevenLoad],
};

/** @param {{heading: string, object: string | null, address: string | null}} finding */
export function titleOf({ heading, object, address }) {
  return (object ?? address) ? `${heading}: ${object ?? address}` : heading;
}

/** @param {Finding} finding @param {Story} story @param {Style} style @param {boolean} open */
function findingCard(finding, story, { linkOf }, open) {
  const title = titleOf(finding);
  /** @type {Picture[]} */
  const pictures = [
    ...(PICTURES[finding.kind] ?? []),
    memory.sharedLine,
    betterStruct,
    threads.stretch,
  ];
  const fix = prose(finding.advice, 'fix');
  fix.prepend(h('b', {}, 'Fix: '));
  const tables = finding.tables.filter(({ name }) => name !== 'map');
  return h(
    'article',
    { 'data-kind': finding.kind },
    h(
      linkOf ? 'a' : 'div',
      {
        class: 'finding',
        href: linkOf?.(finding, title),
        'data-kind': finding.kind,
        title: linkOf && 'Set its filter and explore it',
      },
      h('span', 'share', percent(finding.share)),
      h('span', 'basis', `of ${story.share_of}`),
      h('b', {}, title),
      prose(finding.summary),
      fix,
    ),
    h(
      'details',
      { class: 'evidence', open },
      h('summary', {}, 'Picture and source'),
      pictures.map((picture) => picture(finding, story.line_size)),
      finding.sources.map(sourceLines),
      !finding.sources.length &&
        h(
          'p',
          'faint',
          'No source line is known for this. Build with -g, or install the debug information of the package, and record again.',
        ),
      finding.try_command && h('p', {}, 'To test the fix: ', h('code', {}, finding.try_command)),
      tables.length > 0 && h('details', {}, h('summary', {}, 'Tables'), tables.map(shownTable)),
    ),
  );
}

/** @param {Story} story */
function breakdownBar({ breakdown, thread_time: time }) {
  const parts = breakdown
    .filter(({ share }) => share >= LEAST_PART)
    .sort((one, other) => other.share - one.share)
    .map(({ name, meaning, share }) => ({
      share,
      colour: PART_COLOURS[name] ?? 'line',
      words: `${name} ${percent(share)}${meaning ? `: ${meaning}` : ''}`,
    }));
  const blocks = parts.map(({ share, colour, words }) =>
    h('i', { title: words, style: { width: across(share), background: `var(--${colour})` } }),
  );
  return (
    parts.length > 0 &&
    figure(
      'breakdown',
      `Where ${duration(time)} of thread time went, apart from waits for work:`,
      h('div', 'picture-parts', blocks),
      key(parts.map(({ colour, words }) => [colour, words])),
    )
  );
}

/** @param {Story} story */
function verdictOnNone({ enough_samples: enough, unjudged }) {
  if (!enough) return 'Too few samples to tell.';
  return unjudged.length
    ? 'No findings, but not all of the run could be judged.'
    : 'No findings. The tables below show where the time goes.';
}

/** @param {Story} story @param {Style} style */
export function storyOf(story, style) {
  const { findings, unjudged, tables, notes } = story;
  const cards = findings.map((finding, index) =>
    findingCard(finding, story, style, index < style.unfolded),
  );
  const rest = cards.splice(style.listed);
  const remarks = [
    ...(findings.length < story.all_findings
      ? [`${count(findings.length)} of ${countOf(story.all_findings, 'finding')} are shown.`]
      : []),
    ...notes,
  ];
  return h(
    'div',
    'story',
    breakdownBar(story),
    unjudged.map(({ what, share, why, remedy }) =>
      prose(
        `Not judged: ${what}${share ? ` (${percent(share)})` : ''}. ${why} ${remedy}`,
        'unjudged',
      ),
    ),
    cards.length ? cards : prose(verdictOnNone(story)),
    rest.length > 0 &&
      h('details', {}, h('summary', {}, countOf(rest.length, 'smaller finding')), rest),
    tables.filter(({ name }) => LEADING_TABLES.includes(name)).map(shownTable),
    tables.some(({ name }) => name === 'levels') && h('p', 'faint', ABOUT_LEVELS),
    h(
      'div',
      'notes',
      remarks.map((line) => prose(line)),
    ),
  );
}
