// The tab of any object: its rows as a table or a chart, a page at a time.
import { chooseMetrics } from '../choosers.js';
import { matchCommand } from '../command.js';
import { rcLines, undefine } from '../definitions.js';
import { h } from '../dom.js';
import { applyEntry } from '../filter_bar.js';
import { metricTitle, rowAddress } from '../format.js';
import { objectChart } from '../object_chart.js';
import { objectTable } from '../object_table.js';
import { copy } from '../overlays.js';
import { findObject, hasMixedUnits, recorded } from '../recording.js';
import { go } from '../state.js';
import {
  body,
  button,
  emptyState,
  foot,
  head,
  nothingFound,
  pageOffset,
  pager,
  picker,
  toggle,
} from '../widgets.js';

/** @typedef {import('../types.js').Context} Context */
/** @typedef {import('../types.js').Table} Table */

export const PAGE_ROWS = 100;
const CODE_OBJECTS = ['Function', 'SourceLine', 'Instruction', 'LoadObject'];

/**
 * The page of rows that the URL asks for.
 * @param {Context} context @param {string} object @param {string} [usualMetrics]
 * @returns {Promise<Table>}
 */
export function askPage({ ask, options }, object, usualMetrics = undefined) {
  const { metrics = usualMetrics, sort, reverse } = options;
  const offset = pageOffset(PAGE_ROWS);
  matchCommand([
    '--by',
    object,
    ...(metrics ? ['--metrics', metrics] : []),
    ...(sort ? ['--sort', sort] : []),
    ...(reverse ? ['--reverse'] : []),
    '--limit',
    String(offset + PAGE_ROWS),
  ]);
  return ask('table', { by: object, metrics, sort, reverse, offset, limit: PAGE_ROWS });
}

/**
 * The rows for a list beside a detail pane.
 * @param {Context} context @param {string} by @param {string} metric @param {number} limit
 * @returns {Promise<Table>}
 */
export function askCostliest({ ask }, by, metric, limit) {
  matchCommand(['--by', by, '--metrics', metric, '--limit', String(limit)]);
  return ask('table', { by, metrics: metric, sort: metric, limit });
}

/** @param {Table} table */
export function metricsButton(table) {
  const shown = table.metrics.map(({ name }) => name);
  return button('Metrics…', () =>
    chooseMetrics(shown, CODE_OBJECTS.includes(table.objects[0].name)),
  );
}

/** What stands in for a page with no rows. @param {Table} table */
export function noRows(table) {
  if (!table.groups) {
    return nothingFound(`events with ${table.metrics[table.lead].name}`, ...table.notes);
  }
  return emptyState(
    'This page is past the last row',
    h(
      'p',
      {},
      button('Go to the first page', () => go({ options: {} })),
    ),
  );
}

/** @param {string} name @param {Context} context */
export async function objectView(name, context) {
  const table = await askPage(
    context,
    name,
    hasMixedUnits() ? recorded('cpu', 'samples', 'threads').join(',') : undefined,
  );
  const object = findObject(name);
  const expression = object?.expression ?? '';
  const chart = context.options.show === 'chart';
  const asked = table.metrics.findIndex((metric) => metric.name === context.options.draw);
  const drawn = asked < 0 ? table.lead : asked;
  const heading = head(
    table.objects[0].name,
    [
      object?.summary,
      object?.summary && expression && ' · ',
      expression && h('code', {}, expression),
      table.rows.some((row) => rowAddress(table, row)) &&
        ' · each row is shown by its first address',
    ],
    object &&
      !object.built_in &&
      button('Copy rc line', () => copy(rcLines(object.name, expression))),
    object?.origin === 'the page' && button('Remove object', () => undefine(object.name)),
    chart &&
      picker(
        'Draw',
        'draw',
        table.metrics[drawn].name,
        table.metrics.map((metric) => [metric.name, metricTitle(metric)]),
      ),
    metricsButton(table),
    toggle('show', chart ? 'chart' : '', [
      ['', 'Table'],
      ['chart', 'Chart'],
    ]),
  );
  if (!table.rows.length) return [heading, noRows(table)];
  return [
    heading,
    body(
      `${name} ${context.options.page} ${table.sort}`,
      chart
        ? objectChart(table, drawn, context.width)
        : objectTable(table, { onOpen: () => applyEntry('and') }),
    ),
    foot(table.notes, pager(table.groups, PAGE_ROWS, 'row')),
  ];
}
