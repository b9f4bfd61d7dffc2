// Tables whose rows can be selected, and the cells that show a metric in them.
import { h } from './dom.js';
import { count, measure, metricTitle, percent } from './format.js';
import { findMetric } from './recording.js';
import { makeSelectable } from './selection.js';

/** @typedef {import('./types.js').Metric} Metric */

/**
 * @param {string} label @param {string} style more classes
 * @param {HTMLElement[]} headings rows @param {HTMLElement[]} rows
 * @param {import('./selection.js').Behaviour | null} behaviour null for one that is only read
 */
export function grid(label, style, headings, rows, behaviour) {
  const table = h(
    'table',
    { class: `grid ${style}`, role: 'grid', 'aria-label': label, 'data-keep': label },
    h('thead', {}, headings),
    h('tbody', {}, rows),
  );
  if (behaviour) makeSelectable(table, rows, behaviour);
  return table;
}

/** @param {Metric} metric */
export function hasShare(metric) {
  return metric.total !== null && (metric.form === 'additive' || metric.form === 'inclusive');
}

/** @param {Metric} metric @param {import('./dom.js').Child} [content] @param {string} [order] */
export function metricHeading(metric, content = metricTitle(metric), order = undefined) {
  const meaning = findMetric(metric.name.replace(/^i\./, ''))?.meaning;
  const title = meaning && metric.form === 'inclusive' ? `${meaning}, callees included` : meaning;
  return [
    h('th', { class: 'number', title, 'aria-sort': order }, content),
    hasShare(metric) && h('th', 'percent', '%'),
  ];
}

/**
 * The value, and its percent where it has one.
 * @param {Metric} metric @param {number | null} value @param {boolean} [hidesZero]
 */
export function metricCells(metric, value, hidesZero = false) {
  const zero = value ? '' : ' zero';
  const exact = value && metric.form !== 'ratio' ? `${count(value)} ${metric.unit}` : null;
  return [
    h(
      'td',
      { class: `number${zero}`, 'data-metric': metric.name, 'data-value': value, title: exact },
      (Boolean(value) || !hidesZero) && measure(metric, value),
    ),
    hasShare(metric) &&
      h('td', `percent${zero}`, value && metric.total ? percent(value / metric.total) : ''),
  ];
}

/**
 * A narrow table of names by one metric.
 * @param {string} title @param {Metric} metric
 * @param {{name: string, value: number | null}[]} entries
 * @param {import('./selection.js').Behaviour | null} behaviour null for one that is only read
 * @param {number} [full] the value of a full bar, unless an entry has more
 */
export function ranking(title, metric, entries, behaviour, full = 1) {
  const most = Math.max(full, ...entries.map(({ value }) => value ?? 0));
  const rows = entries.map(({ name, value }) =>
    h(
      'tr',
      {},
      h('td', { class: 'fill', title: name, style: { '--share': (value ?? 0) / most } }, name),
      metricCells(metric, value),
    ),
  );
  return grid(
    title,
    'ranking',
    [h('tr', {}, h('th', {}, title), metricHeading(metric))],
    rows,
    behaviour,
  );
}
