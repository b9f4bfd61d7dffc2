// The costliest cache lines, and who touches which bytes of the selected one.
import { matchCommand } from './command.js';
import { detailPane, startingRow } from './detail_pane.js';
import { h } from './dom.js';
import { anyOf, narrowedTo } from './filter.js';
import { applyEntry } from './filter_bar.js';
import { count, hex } from './format.js';
import { grid, metricCells, metricHeading, ranking } from './grid.js';
import { LINE_BYTES, linePicture } from './line_picture.js';
import { proposeRows } from './object_table.js';
import { findObject, firstRecorded } from './recording.js';
import { noteOptions } from './state.js';
import { body, foot, head, nothingFound } from './widgets.js';

/** @typedef {import('./types.js').Table} Table */
/** @typedef {import('./types.js').Row} Row */

const LINES = 100;
const ADDRESS_DIGITS = 4; // enough to tell apart lines with one label
const ACCESS_ROWS = 500;
// Tokens, since an rc file may redefine any object; the brackets keep Vaddr from standing in.
const ACCESS_KEYS = [
  '(VADDR)',
  'THREAD_UID',
  'SIZE',
  'IS_LOAD',
  'IS_STORE',
  'ACCESS_KIND',
  'SOURCE_LINE',
];

/** @param {Row} row @returns {import('./line_picture.js').Access} */
function accessOf({ keys: [address, thread, size, reads, writes], labels: [field, name], values }) {
  return {
    address: address ?? '',
    offset: Number(BigInt(address ?? 0) % BigInt(LINE_BYTES)),
    size: Number(size) || 1,
    field: field ?? '',
    thread,
    threadName: `${thread ?? '<Unknown>'} ${name ?? ''}`.trim(),
    reads: Number(reads) > 0,
    writes: Number(writes) > 0,
    cost: values[0] ?? 0,
  };
}

/** The address of a line's first byte. @param {Row} row */
function startOf(row) {
  return hex(BigInt(row.keys[0] ?? 0) * BigInt(LINE_BYTES));
}

/** @param {Table} table @param {Row[]} rows */
function accessTable(table, rows) {
  /** @param {Row} row */
  const nameOf = (row) => `${accessOf(row).field || row.keys[0]} in ${accessOf(row).threadName}`;
  const headings = ['Byte', 'Field', 'Thread', 'Access', 'Source line'].map((title) =>
    h('th', {}, title),
  );
  return grid(
    'Accesses',
    '',
    [h('tr', {}, headings, metricHeading(table.metrics[0]), h('th', 'fill'))],
    rows.map((row) => {
      const { offset, field, threadName, cost } = accessOf(row);
      const [kind, line] = row.labels.slice(-2);
      return h(
        'tr',
        {},
        h('td', {}, String(offset)),
        h('td', 'name', h('div', { class: 'clip', title: field }, field)),
        h('td', {}, threadName),
        h('td', {}, kind),
        h('td', {}, line),
        metricCells(table.metrics[0], cost),
        h('td'),
      );
    }),
    {
      onSelect: (indices) =>
        proposeRows(
          table,
          indices.map((index) => rows[index]),
          nameOf,
        ),
    },
  );
}

/** Several lines are laid over each other: shared memory has an address in each process. */
async function lineDetail(
  /** @type {import('./types.js').Context} */ { ask },
  /** @type {Table} */ lines,
  /** @type {Row[]} */ chosen,
) {
  const metric = lines.metrics[0].name;
  const clause = `(${anyOf(chosen.map((row) => row.clause))}) && !KNOWN(EVT_TIME)`;
  /** @type {Table} */
  const table = await ask('table', {
    filter: narrowedTo(clause),
    by: ACCESS_KEYS,
    metrics: metric,
    sort: metric,
    limit: ACCESS_ROWS,
  });
  const rows = [...table.rows].sort(
    (left, right) => accessOf(left).offset - accessOf(right).offset,
  );
  const starts = chosen.map(startOf);
  const cut =
    table.groups > rows.length &&
    `; the costliest ${rows.length} of ${count(table.groups)} accesses`;
  return [
    h(
      'header',
      {},
      h(
        'h2',
        {},
        chosen[0].labels[0] ?? 'Unnamed memory',
        h('span', 'faint', ` at ${starts.join(', ')}`, cut),
      ),
    ),
    body('bytes', linePicture(rows.map(accessOf), table.metrics[0]), accessTable(table, rows)),
  ];
}

/** @type {import('./types.js').View} */
export async function lineView(context) {
  const metric = firstRecorded('mem');
  const by = findObject('VA_Line')?.built_in ? 'VA_Line' : 'VADDR>>6';
  matchCommand(['--by', by, '--metrics', metric, '--limit', String(LINES)]);
  /** @type {Table} */
  const all = await context.ask('table', { by, metrics: metric, sort: metric, limit: LINES });
  const table = { ...all, rows: all.rows.filter((row) => row.keys[0] !== null && row.values[0]) };
  const { rows } = table;
  const heading = head('Cache line', 'Which thread reads and writes which bytes');
  if (!rows.length) return [heading, nothingFound('samples with an address', ...table.notes)];

  const current = startingRow(table, context.options.line);
  const first = context.options.line === 'all' ? rows : [rows[current]];
  const detail = await detailPane('wide detail', () => lineDetail(context, table, first));
  const entries = rows.map((row) => ({
    name: row.labels[0] ? `…${startOf(row).slice(-ADDRESS_DIGITS)} ${row.labels[0]}` : startOf(row),
    value: row.values[0],
  }));
  const list = ranking('Line', table.metrics[0], entries, {
    current,
    onSelect(indices) {
      const chosen = indices.map((index) => rows[index]);
      proposeRows(table, chosen);
      if (!chosen.length) return;
      noteOptions({ line: chosen[0].keys[0] });
      detail.show(() => lineDetail(context, table, chosen));
    },
    onOpen: () => applyEntry('and'),
  });
  return [
    heading,
    h('div', 'split', h('div', 'pane list', body('lines', list)), detail.element),
    foot(table.notes),
  ];
}
