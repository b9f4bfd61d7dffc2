// Pictures of findings about threads and the kernel: who waits for whom, when, and for how long.
import { h } from '../dom.js';
import { count, countOf, duration, percent, threadName } from '../format.js';
import { across, bars, block, ends, figure, flow, key, lane, placeWords } from './parts.js';

/** @typedef {import('./parts.js').Finding} Finding */

const THREADS = 16;

/** @param {Finding} finding */
const waiters = ({ evidence, goroutines_wait: goroutines }) => [
  goroutines ? 'goroutines' : countOf(evidence.threads ?? evidence.workers, 'thread'),
  ...placeWords(evidence.code?.[0]),
];

/** @param {Finding} finding */
const subjectOf = ({ object, address }, otherwise = 'a lock') => object ?? address ?? otherwise;

/** @param {Finding} finding */
export function whoBlocksWhom(finding) {
  const { evidence } = finding;
  if (evidence.cycle) {
    /** @param {number} thread */
    const nameOf = (thread) =>
      evidence.cycle.find((/** @type {any} */ link) => link.thread === thread)?.name;
    const links = evidence.cycle.map((/** @type {any} */ link) =>
      flow(
        [threadName(String(link.thread), link.name), ...placeWords(link)],
        'waits for',
        [String(link.waits_for)],
        'held by',
        [threadName(String(link.holder), nameOf(link.holder))],
      ),
    );
    return figure('blockers', 'Who waits for whom. None of them can go on.', links);
  }
  if (evidence.map) return false; // the lock was seen only as a shared line
  const holder = evidence.holders?.find(
    (/** @type {any} */ place) => place.function === evidence.holder,
  );
  // A blocked finding is named after the place of its wait, which the first box shows.
  const unnamed = evidence.waits_for === 'io' ? 'I/O' : 'their turn';
  const subject = finding.kind === 'blocked' ? unnamed : subjectOf(finding);
  const other =
    holder && finding.kind !== 'blocked'
      ? ['held by', [evidence.holder_name ?? 'a thread', ...placeWords(holder), holder.state]]
      : evidence.wakers?.length
        ? ['ended by', ['a wake-up', ...placeWords(evidence.wakers[0])]]
        : [];
  const time = evidence.sync ?? evidence.blocked;
  return figure(
    'blockers',
    other.length ? 'Who blocks whom.' : 'Who waits for what. No one holder is known.',
    flow(
      waiters(finding),
      time ? `waited ${duration(time)} for` : 'waited for',
      [subject],
      ...other,
    ),
  );
}

/** @param {Finding} finding */
export function spinners(finding) {
  const { awaits } = finding.evidence;
  return figure(
    'spinners',
    'These threads use a CPU while they wait.',
    flow(waiters(finding), 'spinning on', [subjectOf(finding, awaits ?? 'something unknown')]),
  );
}

/** @param {Finding} finding */
export function storm({ evidence }) {
  return figure(
    'storm',
    'One wake-up rouses many threads, which find nothing to do.',
    flow(['a waker', ...placeWords(evidence.code?.[0])], 'wakes at once', [
      countOf(evidence.fan_out, 'thread'),
    ]),
  );
}

/** @param {Finding} finding */
export function kernelEntries({ kind, evidence }) {
  const entries = (evidence.code ?? [])
    .slice(0, 3)
    .map((/** @type {any} */ place) =>
      flow(placeWords(place), `${percent(place.share)} of it`, [
        place.syscall ?? evidence.syscall ?? (kind === 'page-churn' ? 'page faults' : 'the kernel'),
      ]),
    );
  return entries.length > 0 && figure('kernel', 'How the program gets into the kernel.', entries);
}

/** A picture of some of the evidence's times. @param {string} caption @param {Record<string, string>} names */
export function times(caption, names) {
  return (/** @type {Finding} */ { evidence }) => {
    const present = Object.entries(names).filter(([value]) => evidence[value] > 0);
    const entries = bars(
      present.map(([value, name]) => [name, evidence[value]]),
      duration,
    );
    return entries.length > 1 && figure('times', caption, entries);
  };
}

/** @param {Finding} finding */
export function unevenLoad({ evidence }) {
  if (Array.isArray(evidence.threads)) {
    const work = evidence.threads
      .slice(0, THREADS)
      .map(
        (row) =>
          /** @type {[string, number]} */ ([
            threadName(String(row.thread), row.name),
            row.work ?? row.cpu,
          ]),
      );
    return figure('load', "Each thread's work. All wait for the longest.", bars(work, duration));
  }
  return figure(
    'load',
    `Its share of ${evidence.metric}, and what each of the ${count(evidence.rows)} would have if all were alike.`,
    bars(
      [
        [`${evidence.by} ${evidence.key}`, evidence.row_share, 'lock_wait'],
        ['an even share', evidence.even_share],
      ],
      percent,
      1,
    ),
  );
}

/** @param {Finding} finding */
export function stretch({ timeline }) {
  if (!timeline?.rows.length) return false;
  const { from, to, rows, states, wakes } = timeline;
  const bin = timeline.bin_width / (to - from);
  const lanes = rows.map(({ thread, name, strip }) =>
    lane(
      threadName(thread, name),
      [...strip.matchAll(/(\S)\1*/g)].map(({ 0: run, index = 0 }) => {
        const state = states.find(({ glyph }) => glyph === run[0]);
        return state && block(index * bin, run.length * bin, state.name, '', state.label);
      }),
    ),
  );
  /** @param {string} thread */
  const rowOf = (thread) => rows.findIndex((row) => row.thread === thread);
  const arrows = wakes
    .map(({ time, waker, woken }) => ({ time, start: rowOf(waker), end: rowOf(woken) }))
    .filter(({ start, end }) => start >= 0 && end >= 0)
    .map(({ time, start, end }) =>
      h('i', {
        class: start < end ? 'down' : 'up',
        style: {
          left: across((time - from) / (to - from)),
          top: across((Math.min(start, end) + 0.5) / rows.length),
          height: across(Math.abs(end - start) / rows.length),
        },
      }),
    );
  const hasGaps = rows.some(({ strip }) => strip.includes(' '));
  const about = arrows.length
    ? `An arrow leads from a waker to the thread that it woke${arrows.length < timeline.all_wakes ? ` (${arrows.length} of ${count(timeline.all_wakes)} are drawn)` : ''}.`
    : 'A row shows what one thread was doing.';
  return figure(
    'timeline',
    `${duration(to - from)} of the run. ${about}${hasGaps ? ' In a gap, nothing was recorded.' : ''}`,
    h('div', 'picture-stretch', lanes, h('div', 'picture-arrows', arrows)),
    ends(`at ${duration(from)}`, `+${duration(to - from)}`),
    key(
      states
        .filter(({ glyph }) => rows.some(({ strip }) => strip.includes(glyph)))
        .map(({ name, label }) => [name, label]),
    ),
  );
}
