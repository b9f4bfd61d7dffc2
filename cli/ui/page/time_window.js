// The stretch of time that a picture shows: its axis, zooming, and clauses over parts of it.
import { clamp, h } from './dom.js';
import { rangeLabel, rangeOf, rangeText } from './during.js';
import { roundStep } from './format.js';
import { summary } from './recording.js';
import { setOptions, state } from './state.js';
import { button, emptyState } from './widgets.js';

/** @typedef {import('./types.js').TimeRange} TimeRange */

const TICK_PIXELS = 90;
const SHORTEST_NANOSECONDS = 1000;
const NO_ZOOM = { from: null, to: null, low: null, high: null, shift: null };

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
  return { from, to, text: `during ${rangeText({ from, to })}`, label: rangeLabel({ from, to }) };
}

/** The zoom of the URL, else the filter's range of time. @returns {TimeRange | null} */
export function rangeInForce() {
  const { from, to } = state.options;
  return to ? { from: Number(from ?? 0), to: Number(to) } : rangeOf(state.clauses);
}

/** What the view is zoomed to, in words; '' for nothing. */
export function zoomText() {
  const { from, to, low, high } = state.options;
  const time = to && rangeLabel({ from: Number(from ?? 0), to: Number(to) });
  return [low && `${low} to ${high}`, time].filter(Boolean).join(', ');
}

export function zoomNotes() {
  return zoomText() ? [`Zoomed to ${zoomText()}.`] : [];
}

/** Stands in for a picture whose zoom leaves nothing. @param {string} what */
export function nothingInZoom(what) {
  return emptyState(
    `No ${what} in this zoom`,
    `The view is zoomed to ${zoomText()}${state.clauses.length ? ', and the filter applies too' : ''}.`,
    h(
      'p',
      {},
      button('Zoom all the way out', () => setOptions(NO_ZOOM)),
    ),
  );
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

/** @param {TimeRange} range */
export function isWhole({ from, to }) {
  return from <= summary.from && to >= summary.to;
}

/** @param {TimeRange} range */
export function zoomControls(range) {
  /** @type {import('./state.js').OptionChanges} */
  let selected = {};
  const toSelection = button('Zoom to selection', () => setOptions(selected), { disabled: true });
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
        control('−', 'Zoom out', () => zoom(range, 1 / 2, 2), isWhole(range)),
        control('+', 'Zoom in', () => zoom(range, 1 / 2, 1 / 2), !range.to),
        control('›', 'Later', () => pan(range, 1 / 2), range.to >= summary.to),
        control('Reset', 'Reset the zoom', () => setOptions(NO_ZOOM), !zoomText()),
      ),
    ),
    /** @param {import('./state.js').OptionChanges | null} options that zoom to the selection */
    select(options) {
      selected = options ?? {};
      toSelection.disabled = !options;
    },
  };
}
