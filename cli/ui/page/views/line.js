// The costliest cache lines, and who touches which bytes of the selected one.

import { detailPane, startingRow } from '../detail_pane.js';
import { h } from '../dom.js';
import { anyOf, narrowedTo } from '../filter.js';
import { applyEntry, suggest } from '../filter_bar.js';
import { count, hex, threadName } from '../format.js';
import { grid, metricCells, metricHeading, ranking } from '../grid.js';
import { linePicture } from '../line_picture.js';
import { keepRows, proposeRows } from '../object_table.js';
import { askCostliest } from './object.js';
import { findObject, firstRecorded, summary } from '../recording.js';
import { noteOptions } from '../state.js';
import { body, foot, head, nothingFound } from '../widgets.js';

/** @typedef {import('../types.js').Table} Table */
/** @typedef {import('../types.js').Row} Row */

const LINES = 100;
const NAMED_LINES = 3;
const TABLE_ROWS = 200;
const PICTURE_ROWS = 1000;
// Tokens, since an rc file may redefine any object; the brackets keep Vaddr from standing in.
const PICTURE_KEYS = ['(VADDR)', 'THREAD_UID', 'SIZE', 'IS_LOAD', 'IS_STORE'];
const TABLE_KEYS = [...PICTURE_KEYS, 'ACCESS_KIND', 'LEAF', 'SOURCE_LINE'];

/** @param {Row} row @returns {import('../line_picture.js').Access} */
function accessOf({ keys: [address, thread, size, reads, writes], labels: [field, name], values }) {
  return {
    address: address ?? '',
    offset: Number(BigInt(address ?? 0) % BigInt(summary.line_size)),
    size: Number(size) || 1,
    field: field ?? '',
    thread,
    threadName: threadName(thread, name),
    reads: Number(reads) > 0,
    writes: Number(writes) > 0,
    cost: values[0] ?? 0,
  };
}

/** The address of a line's first byte. @param {Row} row */
function startOf(row) {
  return hex(BigInt(row.keys[0] ?? 0) * BigInt(summary.line_size));
}

/** @param {Table} table @param {number[]} indices */
function proposeLines(table, indices) {
  proposeRows(table, indices, (row) => `line at ${startOf(row)}`);
}

/** @param {Table} table */
function accessTable(table) {
  /** @param {Row} row */
  const nameOf = (row) => `${accessOf(row).field || row.keys[0]} in ${accessOf(row).threadName}`;
  const headings = ['Bytes', 'Field', 'Thread', 'Access', 'Code'].map((title) =>
    h('th', {}, title),
  );
  return grid(
    'Accesses',
    'accesses',
    [h('tr', {}, headings, metricHeading(table.metrics[0]))],
    table.rows.map((row) => {
      const access = accessOf(row);
      const { offset, size, field } = access;
      const [kind, ...code] = row.labels.slice(-3);
      const place = code.filter(Boolean).join(' · ');
      return h(
        'tr',
        {},
        h('td', {}, size > 1 ? `${offset}–${offset + size - 1}` : String(offset)),
        h('td', 'name', h('div', { class: 'clip', title: field }, field)),
        h('td', {}, access.threadName),
        h('td', {}, kind),
        h('td', { class: 'fill', title: place }, place),
        metricCells(table.metrics[0], access.cost),
      );
    }),
    { onSelect: (indices) => proposeRows(table, indices, nameOf) },
  );
}

/** @param {Table} table */
function inByteOrder(table) {
  const rows = [...table.rows].sort(
    (left, right) => accessOf(left).offset - accessOf(right).offset,
  );
  return { ...table, rows };
}

/** @param {string} what @param {Table} table */
function cutNote(what, { rows, groups }) {
  return groups > rows.length
    ? [`${what} has the costliest ${count(rows.length)} of ${count(groups)} accesses.`]
    : [];
}

/** Several lines are laid over each other: shared memory has an address in each process. */
async function lineDetail(
  /** @type {import('../types.js').Context} */ { ask },
  /** @type {Table} */ lines,
  /** @type {Row[]} */ chosen,
) {
  const metric = lines.metrics[0].name;
  const clause = `(${anyOf(chosen.map((row) => row.clause))}) && !KNOWN(EVT_TIME)`;
  /** @param {string[]} by @param {number} limit */
  const askBy = async (by, limit) =>
    inByteOrder(
      await ask('table', { filter: narrowedTo(clause), by, metrics: metric, sort: metric, limit }),
    );
  const table = await askBy(TABLE_KEYS, TABLE_ROWS);
  // The picture must not lose a cheap write, or a part of a cost, that the table leaves out.
  const drawn = table.groups > TABLE_ROWS ? await askBy(PICTURE_KEYS, PICTURE_ROWS) : table;
  const starts = chosen.slice(0, NAMED_LINES).map(startOf).join(', ');
  const more = chosen.length > NAMED_LINES && ` and ${chosen.length - NAMED_LINES} more`;

  return [
    h(
      'header',
      {},
      h(
        'h2',
        {},
        chosen[0].labels[0] ?? 'Unnamed memory',
        h('span', 'faint', ` at ${starts}`, more),
      ),
    ),
    body('bytes', linePicture(drawn.rows.map(accessOf), table.metrics[0]), accessTable(table)),
    foot([...cutNote('The picture', drawn), ...cutNote('The table', table)]),
  ];
}

/** @type {import('../types.js').View} */
export async function lineView(context) {
  const shift = Math.log2(summary.line_size);
  const by = shift === 6 && findObject('VA_Line')?.built_in ? 'VA_Line' : `VADDR>>${shift}`;
  const all = await askCostliest(context, by, firstRecorded('mem'), LINES);
  const table = keepRows(all, (row) => row.keys[0] !== null && row.values[0]);
  const { rows } = table;
  const heading = head('Cache line', 'Which thread reads and writes which bytes');
  if (!rows.length) return [heading, nothingFound('samples with an address', ...table.notes)];

  const current = startingRow(table, context.options.line);
  // A finding's lines belong together, but only for as long as its filter holds.
  const overlaid = context.options.overlay === context.filter ? [...rows.keys()] : [current];
  const first = overlaid.map((index) => rows[index]);
  suggest(context.signal, () => proposeLines(table, overlaid));
  const detail = await detailPane('wide detail', () => lineDetail(context, table, first));
  const entries = rows.map((row) => ({
    name: `${startOf(row)} ${row.labels[0] ?? ''}`.trim(),
    value: row.values[0],
  }));
  const list = ranking('Line', table.metrics[0], entries, {
    current,
    chosen: overlaid,
    onSelect(indices) {
      const chosen = indices.map((index) => rows[index]);
      proposeLines(table, indices);
      if (!chosen.length) return;
      noteOptions({ line: chosen[0].keys[0], overlay: null });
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
