// A row for each thread, coloured by its state over time.
import { matchCommand } from '../command.js';
import { clamp, h } from '../dom.js';
import { threadClause } from '../filter.js';
import { propose } from '../filter_bar.js';
import { duration, percent, threadName } from '../format.js';
import { momentPanel } from '../moment_panel.js';
import { plotOf } from '../plot.js';
import { summary } from '../recording.js';
import { noteOptions } from '../state.js';
import { colour } from '../theme.js';
import {
  nothingInZoom,
  pan,
  partOf,
  rangeInForce,
  timeAt,
  timeAxis,
  timeText,
  zoom,
  zoomControls,
  zoomNotes,
  zoomText,
} from '../time_window.js';
import { body, foot, head, nothingFound, pageOffset, pager, swatch } from '../widgets.js';

/**
 * @typedef {{total: Record<string, number | null>, bins: Record<string, number[]>}} Strip
 * @typedef {Strip & {thread: string | null, name: string | null}} ThreadRow
 * @typedef {{from: number, to: number, bin_width: number, bin_count: number, threads: number,
 *   states: {name: string, label: string}[], rows: ThreadRow[], all: Strip,
 *   notes: string[]}} Timeline
 */

const PAGE_THREADS = 128;
const GUTTER = 176;
const MARGINS = 48;
const BIN_PIXELS = 2;
const ROOM_FOR_THE_REST = 310;

/** @param {ThreadRow} row */
function nameOf(row) {
  return threadName(row.thread, row.name);
}

/** @param {Timeline} timeline @param {Strip} strip @param {number} bin */
function timesIn(timeline, strip, bin) {
  return timeline.states.map(({ name }) => strip.bins[name]?.[bin] ?? 0);
}

/** Estimated times may add up to more than their bin. @param {number[]} times @param {number} binWidth */
function fullHeight(times, binWidth) {
  return Math.max(
    binWidth,
    times.reduce((sum, time) => sum + time, 0),
  );
}

/**
 * Each bin is a stack of its states, as tall as the time that they cover.
 * @param {CanvasRenderingContext2D} pen @param {Timeline} timeline
 * @param {number} width @param {number} rowHeight
 */
function drawRows(pen, timeline, width, rowHeight) {
  const colours = timeline.states.map(({ name }) => colour(name));
  const track = colour('panel');
  const span = timeline.to - timeline.from;
  const height = rowHeight - (rowHeight > 20 ? 4 : 2);
  /** @param {number} bin */
  const edge = (bin) => Math.min(width, Math.round((width * bin * timeline.bin_width) / span));
  timeline.rows.forEach((row, index) => {
    const bottom = index * rowHeight + (rowHeight + height) / 2;
    pen.fillStyle = track;
    pen.fillRect(0, bottom - height, width, height);
    for (let bin = 0; bin < timeline.bin_count; bin++) {
      const times = timesIn(timeline, row, bin);
      const binWidth = Math.min(timeline.bin_width, span - bin * timeline.bin_width);
      const whole = fullHeight(times, binWidth);
      let [covered, drawn] = [0, 0];
      times.forEach((time, state) => {
        if (!time) return;
        covered += time;
        const reach = Math.max(1, Math.round((height * covered) / whole));
        pen.fillStyle = colours[state];
        pen.fillRect(edge(bin), bottom - reach, edge(bin + 1) - edge(bin), reach - drawn);
        drawn = reach;
      });
    }
  });
}

/** @param {Timeline} timeline @param {import('../plot.js').Spot} spot */
function describe(timeline, { x, row }) {
  const time = timeAt(timeline, x);
  const times = timesIn(
    timeline,
    timeline.rows[row],
    Math.floor((time - timeline.from) / timeline.bin_width),
  );
  const whole = fullHeight(times, timeline.bin_width);
  return [
    `${nameOf(timeline.rows[row])} at ${timeText(timeline, time)}`,
    ...timeline.states.map(
      ({ name, label }, state) =>
        times[state] > 0 &&
        h(
          'span',
          'row',
          swatch(name),
          timeline.all.total[name] === null ? label : `${label} ${percent(times[state] / whole)}`,
        ),
    ),
  ];
}

/** @param {Timeline} timeline @param {ThreadRow} row */
function threadLabel(timeline, row) {
  const totals = timeline.states.flatMap(({ name, label }) => {
    const total = row.total[name];
    return total ? [`${label} ${duration(total)}`] : [];
  });
  const text = threadClause(row.thread);
  return h(
    'button',
    {
      class: 'quiet',
      title: [nameOf(row), ...totals].join('\n'),
      tabindex: -1,
      onclick: () => propose({ text, label: `Thread: ${nameOf(row)}` }),
    },
    h('code', 'faint', row.thread ?? '<Unknown>'),
    h('span', 'clip', row.name),
  );
}

/** @param {Timeline} timeline */
function legend({ states, all }) {
  return h(
    'div',
    'legend under',
    states.map(({ name, label }) => {
      const total = all.total[name];
      return h(
        'span',
        { 'data-state': name, 'data-value': total },
        swatch(name),
        label,
        total !== null && h('span', 'faint', duration(total)),
      );
    }),
  );
}

/** The spot that the URL names; it may lie outside the zoom. */
function clickedSpot(
  /** @type {Timeline} */ { rows, from, to },
  /** @type {Record<string, string>} */ options,
) {
  const row = rows.findIndex(({ thread }) => thread === (options.thread ?? null));
  return options.at && row >= 0 ? { row, x: (Number(options.at) - from) / (to - from) } : null;
}

/** @type {import('../types.js').View} */
export async function timelineView(context) {
  const { ask, options, filter } = context;
  const width = Math.max(200, context.width - GUTTER - MARGINS);
  const offset = pageOffset(PAGE_THREADS);
  matchCommand(['--timeline', '--limit', String(offset + PAGE_THREADS)]);
  // Without a range, the server fits the timeline to the filtered events.
  const { from, to } =
    rangeInForce() ?? (filter || !summary.to ? { from: null, to: null } : summary);
  /** @type {Timeline} */
  const timeline = await ask('timeline', {
    from,
    to,
    offset,
    limit: PAGE_THREADS,
    bins: Math.min(1024, Math.floor(width / BIN_PIXELS)),
  });
  const controls = zoomControls(timeline);
  const heading = head('Timeline', 'Click for the stack, drag to select a time', controls.element);
  if (!timeline.rows.length) {
    return [
      heading,
      zoomText() ? nothingInZoom('events') : nothingFound('timed events', ...timeline.notes),
    ];
  }

  const rows = timeline.rows.length;
  const rowHeight = 2 * clamp(Math.floor((context.height - ROOM_FOR_THE_REST) / rows / 2), 7, 20);
  const panel = momentPanel(context, timeline);
  /** @param {ThreadRow} row @param {number} time */
  const showMoment = (row, time) =>
    panel.show(row.thread, nameOf(row), time, 3 * timeline.bin_width);
  const clicked = clickedSpot(timeline, options);
  if (clicked) showMoment(timeline.rows[clicked.row], Number(options.at));
  const plot = plotOf({
    marked: clicked,
    label: 'Threads over time',
    width,
    rows,
    rowHeight,
    draw: (pen) => drawRows(pen, timeline, width, rowHeight),
    describe: (spot) => describe(timeline, spot),
    onPick({ x, row }) {
      controls.select(null);
      propose(null);
      noteOptions({ thread: timeline.rows[row].thread, at: timeAt(timeline, x) });
      showMoment(timeline.rows[row], timeAt(timeline, x));
    },
    onDrag({ left, right }) {
      const chosen = partOf(timeline, left, right);
      controls.select({ from: chosen.from, to: chosen.to });
      propose({ text: chosen.text, label: `Time: ${chosen.label}` });
    },
    onZoom: ({ x }, factor) => zoom(timeline, x, factor),
    onPan: (fraction) => pan(timeline, fraction),
  });
  const picture = body(
    'timeline',
    h(
      'div',
      { class: 'picture', style: { '--gutter': `${GUTTER}px`, '--row': `${rowHeight}px` } },
      timeAxis(timeline, width),
      h(
        'div',
        'labels',
        timeline.rows.map((row) => threadLabel(timeline, row)),
      ),
      plot,
    ),
  );
  picture.classList.add('timeline');
  return [
    heading,
    picture,
    legend(timeline),
    panel.element,
    foot([...zoomNotes(), ...timeline.notes], pager(timeline.threads, PAGE_THREADS, 'thread')),
  ];
}
