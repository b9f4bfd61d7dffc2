// One page of an object's rows, as columns of one metric.
import { h } from './dom.js';
import { measure, metricTitle, roundStep, rowName } from './format.js';
import { proposeRows } from './object_table.js';
import { tooltipOf } from './overlays.js';
import { makeSelectable } from './selection.js';

const GRID_LINES = 4;
const LABEL_PIXELS = 15;
const LEVEL_LABEL_PIXELS = 88;

/** @param {import('./types.js').Table} table @param {number} drawn a metric's index @param {number} width */
export function objectChart(table, drawn, width) {
  const metric = table.metrics[drawn];
  const most = Math.max(...table.rows.map((row) => row.values[drawn] ?? 0));
  const step = roundStep(Math.max(most / GRID_LINES, metric.form === 'ratio' ? 1e-6 : 1));
  const steps = Math.ceil(most / step) || 1;
  const columnWidth = (width - 100) / table.rows.length;
  const labelEvery = Math.ceil(LABEL_PIXELS / columnWidth);

  const columns = table.rows.map((row) => {
    const describe = () => [
      rowName(table, row),
      ...table.metrics.map(
        (each, index) => `${metricTitle(each)} ${measure(each, row.values[index])}`,
      ),
    ];
    const height = `${(100 * (row.values[drawn] ?? 0)) / (step * steps)}%`;
    return h(
      'div',
      { role: 'option', 'aria-label': describe().join(', '), ...tooltipOf(describe) },
      h('i', { style: { height } }),
    );
  });
  const area = h(
    'div',
    {
      class: 'columns',
      role: 'listbox',
      'aria-label': `Chart of ${metric.name}`,
      'data-keep': 'chart',
      style: { 'background-size': `100% ${100 / steps}%` },
    },
    columns,
  );
  makeSelectable(area, columns, {
    onSelect: (indices) => proposeRows(table, indices),
  });
  return h(
    'div',
    'chart',
    h(
      'div',
      'scale',
      Array.from({ length: steps + 1 }, (_, line) =>
        h('span', { style: { bottom: `${(100 * line) / steps}%` } }, measure(metric, line * step)),
      ),
    ),
    area,
    h(
      'div',
      columnWidth >= LEVEL_LABEL_PIXELS ? 'keys level' : 'keys',
      table.rows.map((row, index) =>
        h('div', {}, index % labelEvery === 0 && h('span', 'clip', rowName(table, row))),
      ),
    ),
  );
}
