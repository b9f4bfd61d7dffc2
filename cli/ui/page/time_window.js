// The stretch of time that a picture shows: its axis, zooming, and clauses over parts of it.
import { clamp, h } from './dom.js';
import { roundStep } from './format.js';
import { summary } from './recording.js';
import { setOptions } from './state.js';
import { button } from './widgets.js';

/** @typedef {import('./types.js').TimeRange} TimeRange */

const TICK_PIXELS = 90;
const SHORTEST_NANOSECONDS = 1000;

/** @param {number} time @param {number} step the least difference that must show */
function seconds(time, step) {
  return (time / 1e9).toFixed(clamp(9 - Math.floor(Math.log10(step)), 0, 9));
}

/** @param {TimeRange} range @param {number} fraction */
export function timeAt({ from, to }, fraction) {
  return Math.min(to - 1, Math.floor(from + (to - from) * fraction));
}

/** @param {TimeRange} range @param {number} time */
export function timeText({ from, to }, time) {
  return `${seconds(time, (to - from) / 1000)} s`;
}

/** @param {TimeRange} range @param {number} width */
export function timeAxis({ from, to }, width) {
  const step = roundStep(Math.max(1, ((to - from) * TICK_PIXELS) / width));
  const ticks = [];
  for (let index = 0; index <= width / TICK_PIXELS; index++) {
    const time = (Math.ceil(from / step) + index) * step;
    const left = (width * (time - from)) / (to - from);
    if (left > width - TICK_PIXELS / 2) break;
    ticks.push(h('span', { style: { left: `${left}px` } }, `${seconds(time, step)} s`));
  }
  return h('div', 'axis', ticks);
}

/**
 * A part of the range, its ends rounded to what a pixel can tell, and the clause that keeps it.
 * @param {TimeRange} range @param {number} left @param {number} right fractions
 */
export function partOf(range, left, right) {
  const step = 10 ** Math.max(0, Math.floor(Math.log10((range.to - range.from) / 500)));
  const from = Math.floor(timeAt(range, left) / step) * step;
  const to = Math.ceil((timeAt(range, right) + 1) / step) * step;
  const [start, end] = [seconds(from, step), seconds(to, step)];
  return {
    from,
    to,
    text: `TSTAMP >= ${start}s && TSTAMP < ${end}s`,
    label: `${start} to ${end} s`,
  };
}

/** @param {number} from @param {number} span */
function show(from, span) {
  const whole = summary.to - summary.from;
  const length = Math.round(Math.min(whole, Math.max(span, SHORTEST_NANOSECONDS)));
  const start = Math.round(clamp(from, summary.from, summary.to - length));
  setOptions({ from: start, to: start + length });
}

/** @param {TimeRange} range @param {number} fraction stays in place @param {number} factor */
export function zoom({ from, to }, fraction, factor) {
  show(from + (to - from) * fraction * (1 - factor), (to - from) * factor);
}

/** @param {TimeRange} range @param {number} fraction */
export function pan({ from, to }, fraction) {
  show(from + (to - from) * fraction, to - from);
}

/**
 * @param {TimeRange} range @param {import('./state.js').OptionChanges | null} reset null when there
 *   is nothing to undo
 */
export function zoomControls(range, reset) {
  /** @type {import('./state.js').OptionChanges} */
  let selected = {};
  const toSelection = button('Zoom to selection', () => setOptions(selected), { disabled: true });
  const whole = range.from <= summary.from && range.to >= summary.to;
  /** @param {string} text @param {string} label @param {() => void} action @param {boolean} disabled */
  const control = (text, label, action, disabled) =>
    button(text, action, { 'aria-label': label, title: label, disabled });
  return {
    element: h(
      'div',
      'field',
      toSelection,
      h(
        'div',
        'joined',
        control('‹', 'Earlier', () => pan(range, -1 / 2), range.from <= summary.from),
        control('−', 'Zoom out', () => zoom(range, 1 / 2, 2), whole),
        control('+', 'Zoom in', () => zoom(range, 1 / 2, 1 / 2), !range.to),
        control('›', 'Later', () => pan(range, 1 / 2), range.to >= summary.to),
        control('Reset', 'Reset the zoom', () => setOptions(reset ?? {}), !reset),
      ),
    ),
    /** @param {import('./state.js').OptionChanges | null} options that zoom to the selection */
    select(options) {
      selected = options ?? {};
      toSelection.disabled = !options;
    },
  };
}
