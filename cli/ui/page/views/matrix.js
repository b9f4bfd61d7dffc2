// A heat map of any two objects.
import { matchCommand } from '../command.js';
import { clamp, h } from '../dom.js';
import { propose } from '../filter_bar.js';
import { count, measure, percent, rowClause, rowName } from '../format.js';
import { hasShare } from '../grid.js';
import { tooltipOf } from '../overlays.js';
import { firstRecorded, summary } from '../recording.js';
import { makeSelectable } from '../selection.js';
import { setOptions } from '../state.js';
import { heatScale } from '../theme.js';
import { body, button, foot, head, metricPicker, nothingFound, picker } from '../widgets.js';

/**
 * @typedef {import('../types.js').Table} Table
 * @typedef {{rows: Table, columns: Table, cells: [number, number, number | null][]}} Matrix
 * @typedef {{index: number, name: string, clause: string}} Heading
 */

const KEYS = 48;
const WIDE_CELL = 64;

/** Numbered keys read best in order; names keep their order of cost. */
function headingsOf(/** @type {Table} */ table) {
  /** @param {Heading} heading */
  const keyOf = ({ index }) => BigInt(table.rows[index].keys[0] ?? 1n << 64n);
  const headings = table.rows.map((row, index) => ({
    index,
    name: rowName(table, row),
    clause: rowClause(table, row),
  }));
  if (!table.objects[0].named)
    headings.sort((left, right) => (keyOf(left) < keyOf(right) ? -1 : 1));
  return headings;
}

/** @param {[Heading, Heading][]} pairs */
function proposeCells(pairs) {
  const clauses = pairs.map(([row, column]) => `${row.clause} && ${column.clause}`);
  propose(
    pairs.length
      ? {
          text:
            clauses.length > 1 ? clauses.map((clause) => `(${clause})`).join(' || ') : clauses[0],
          label: pairs.map(([row, column]) => `${row.name} × ${column.name}`).join(', '),
        }
      : null,
  );
}

/**
 * @param {Matrix} matrix @param {ReturnType<typeof heatScale>} scale
 * @param {number} width @param {number} height
 */
function matrixTable(matrix, scale, width, height) {
  const [rows, columns] = [headingsOf(matrix.rows), headingsOf(matrix.columns)];
  const [metric] = matrix.rows.metrics;
  const values = new Map(matrix.cells.map(([row, column, value]) => [`${row} ${column}`, value]));
  const cellWidth = clamp(Math.floor((width - 320) / columns.length) - 1, 14, 120);
  const rowHeight = clamp(Math.floor((height - 220) / rows.length) - 1, 14, 36);
  const wide = cellWidth >= WIDE_CELL;
  const pairs = rows.flatMap((row) =>
    columns.map((column) => /** @type {[Heading, Heading]} */ ([row, column])),
  );

  const cells = pairs.map(([row, column]) => {
    const value = values.get(`${row.index} ${column.index}`) ?? 0;
    const share = hasShare(metric) && metric.total ? `, ${percent(value / metric.total)}` : '';
    const describe = () => [
      `${row.name} × ${column.name}`,
      `${metric.name} ${measure(metric, value)}${share}`,
    ];
    return h(
      'td',
      {
        'data-value': value,
        ...tooltipOf(describe),
        style: value ? { background: scale.fill(value), color: scale.ink(value) } : {},
      },
      wide && value > 0 && measure(metric, value),
    );
  });
  /** @param {Heading} heading */
  const label = ({ name }) => h('th', { title: name }, h('div', 'clip', name));
  const table = h(
    'table',
    {
      class: wide ? 'matrix' : 'matrix narrow',
      role: 'grid',
      'aria-label': 'Two objects',
      'data-keep': 'matrix',
      style: { '--cell': `${cellWidth}px`, '--row': `${rowHeight}px` },
    },
    h(
      'thead',
      {},
      h(
        'tr',
        {},
        h('th', 'corner', `${matrix.rows.objects[0].name} \\ ${matrix.columns.objects[0].name}`),
        columns.map(label),
      ),
    ),
    h(
      'tbody',
      {},
      rows.map((row, index) =>
        h('tr', {}, label(row), cells.slice(index * columns.length, (index + 1) * columns.length)),
      ),
    ),
  );
  makeSelectable(table, cells, {
    onSelect: (indices) => proposeCells(indices.map((index) => pairs[index])),
    move(index, key) {
      if (key !== 'ArrowUp' && key !== 'ArrowDown') return undefined;
      const next = index + (key === 'ArrowUp' ? -columns.length : columns.length);
      return next in cells ? next : index;
    },
  });
  return table;
}

/** @type {import('../types.js').View} */
export async function matrixView({ ask, options, width, height }) {
  const { rows = 'Thread', columns = 'CPU', metric = firstRecorded('cpu', 'mem') } = options;
  matchCommand(['--by', `${rows},${columns}`, '--metrics', metric, '--limit', '0']);
  /** @type {Matrix} */
  const matrix = await ask('matrix', { rows, columns, metric, limit: KEYS });
  /** @type {[string, string][]} */
  const objects = summary.objects.map(({ name }) => [name, name]);
  const heading = head(
    'Two objects',
    '',
    picker('Rows', 'rows', rows, objects),
    button('⇄', () => setOptions({ rows: columns, columns: rows }), {
      class: 'quiet',
      'aria-label': 'Swap rows and columns',
      title: 'Swap rows and columns',
    }),
    picker('Columns', 'columns', columns, objects),
    metricPicker(metric, 'any'),
  );
  const most = Math.max(0, ...matrix.cells.map(([, , value]) => value ?? 0));
  if (!most) return [heading, nothingFound(`events with ${metric}`, ...matrix.rows.notes)];

  const scale = heatScale(most);
  const cuts = [matrix.rows, matrix.columns]
    .filter((axis) => axis.groups > axis.rows.length)
    .map(
      (axis) =>
        `${axis.objects[0].name}: the costliest ${axis.rows.length} of ${count(axis.groups)} are shown.`,
    );
  return [
    heading,
    body('matrix', matrixTable(matrix, scale, width, height)),
    foot(
      [...new Set([...cuts, ...matrix.rows.notes, ...matrix.columns.notes])],
      scale.legend(measure(matrix.rows.metrics[0], most)),
    ),
  ];
}
