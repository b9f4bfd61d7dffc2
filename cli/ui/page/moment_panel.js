// What a thread was doing at one spot of the timeline, with its stack.
import { fill, h } from './dom.js';
import { propose } from './filter_bar.js';
import { duration } from './format.js';
import { stackTable } from './stack_table.js';
import { timeText } from './time_window.js';
import { button, errorState, swatch } from './widgets.js';

/**
 * @typedef {import('./stack_table.js').Frame} Frame
 * @typedef {{state: string, from: number, to: number, address: string | null,
 *   label: string | null, cpu: number | null, wait_kind: string | null, stack: Frame[]}} Moment
 * @typedef {import('./views/timeline.js').Timeline} Timeline
 */

/** @param {Timeline} timeline @param {string} thread @param {Moment} moment */
function summaryLine(timeline, thread, moment) {
  const { state, from, to, address, cpu, wait_kind: kind } = moment;
  const label = timeline.states.find(({ name }) => name === state)?.label ?? state;
  const sampled = state === 'running' || state === 'spinning';
  const when = sampled
    ? `sampled at ${timeText(timeline, to)}`
    : `since ${timeText(timeline, from)}, for at least ${duration(to - from)}`;
  const named = `${address} ${moment.label ?? ''}`.trim();
  return h(
    'div',
    'row',
    swatch(state),
    h('b', {}, label),
    h(
      'span',
      'clip',
      [thread, kind, when, sampled && cpu !== null && `CPU ${cpu}`].filter(Boolean).join(' · '),
    ),
    address &&
      button(named, () => propose({ text: `VADDR == ${address}`, label: `Address: ${named}` }), {
        class: 'mono',
        title: 'Compose a clause for this address',
      }),
  );
}

/** @param {import('./types.js').Context} context @param {Timeline} timeline */
export function momentPanel({ ask }, timeline) {
  /** @param {string} text */
  const remark = (text) => h('div', 'row faint', text);
  // It has its room from the start, or a double click's first half would move the picture.
  const element = h('div', 'moment', remark('Click a thread at any time to see its stack here.'));

  /** @param {string | null} thread @param {string} name @param {number} time @param {number} reach */
  async function show(thread, name, time, reach) {
    fill(element, remark('Loading…'));
    try {
      /** @type {{moment: Moment | null}} */
      const { moment } = await ask('moment', { thread, time, reach });
      if (!moment) fill(element, remark(`${name} has no event near ${timeText(timeline, time)}.`));
      else {
        fill(
          element,
          summaryLine(timeline, name, moment),
          moment.stack.length ? stackTable(moment.stack) : remark('No stack was recorded for it.'),
        );
      }
    } catch (error) {
      fill(element, errorState(error));
    }
  }
  return { element, show };
}
