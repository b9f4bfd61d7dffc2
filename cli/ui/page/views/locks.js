// The locks, and for the selected one where and in which threads the waiting is done.
import { ask as askServer } from '../api.js';
import { detailPane, startingRow } from '../detail_pane.js';
import { fill, h } from '../dom.js';
import { narrowedTo } from '../filter.js';
import { applyEntry, suggest } from '../filter_bar.js';
import { rowName } from '../format.js';
import { sourceLink } from '../functions.js';
import { ranking } from '../grid.js';
import { objectTable, proposeRows } from '../object_table.js';
import { askPage, metricsButton, PAGE_ROWS } from './object.js';
import { recorded } from '../recording.js';
import { stackTable } from '../stack_table.js';
import { follow, noteOptions } from '../state.js';
import { body, emptyState, errorState, foot, head, nothingFound, pager } from '../widgets.js';

/** @typedef {import('../types.js').Table} Table */
/** @typedef {import('../types.js').Context} Context */

const DETAIL_ROWS = 50;

/** The frames of one stack of a table by STACK_ID. @param {Table} stacks @param {AbortSignal} signal */
function framesPanel(stacks, signal) {
  const element = body('Frames');
  /** @param {number} index */
  async function show(index) {
    const key = stacks.rows[index]?.keys[0];
    const frames =
      key && askServer('stack', { key }, signal).then(({ stack }) => stackTable(stack), errorState);
    fill(element, await frames);
  }
  return { element, show };
}

/** @param {Context} context @param {Table} locks @param {number} index */
async function lockDetail({ ask, signal }, locks, index) {
  const lock = locks.rows[index];
  // A spin lock costs CPU time, and a condition idle time, where a mutex costs `sync`.
  const metrics = recorded('sync', 'idle', 'cpu').join(',') || 'samples';
  const filter = narrowedTo(lock.clause);
  /** @type {Table} */
  const whole = await ask('table', { filter, metrics });
  const metric = [...whole.metrics].sort((one, other) => (other.total ?? 0) - (one.total ?? 0))[0]
    .name;
  /** @param {string[]} by @returns {Promise<Table>} */
  const askBy = (...by) =>
    ask('table', { filter, by, metrics: metric, sort: metric, limit: DETAIL_ROWS });
  // The stacks lead to the user's code when the lock is inside a library.
  const [sites, stacks, threads] = await Promise.all([
    askBy('LEAF', 'SOURCE_LINE'),
    askBy('STACK_ID'),
    askBy('Thread'),
  ]);

  const frames = framesPanel(stacks, signal);
  await frames.show(0);

  /**
   * @param {string} title @param {Table} table
   * @param {(row: import('../types.js').Row) => string} nameOf @param {(index: number) => void} onOpen
   */
  const list = (title, table, nameOf, onOpen = () => applyEntry('and')) =>
    body(
      title,
      ranking(
        title,
        table.metrics[0],
        table.rows.map((row) => ({ name: nameOf(row), value: row.values[0] })),
        {
          onSelect(indices) {
            proposeRows(table, indices, nameOf);
            if (table === stacks && indices.length) frames.show(indices[0]);
          },
          onOpen,
        },
      ),
    );
  return [
    h('header', {}, h('h2', {}, rowName(locks, lock))),
    list(
      'Taken at',
      sites,
      (row) => row.labels.filter(Boolean).join(' · ') || '<Unknown>',
      (at) => {
        const [key] = sites.rows[at].keys;
        if (key) follow(sourceLink(key, Number(sites.rows[at].labels[1]?.replace(/.*:/, ''))));
      },
    ),
    list('Stacks', stacks, (row) => row.labels[0] ?? '<Unknown>'),
    frames.element,
    list('Threads', threads, (row) => rowName(threads, row)),
  ];
}

/** Spinning leads when the worst lock costs more that way than any does by waits. @param {Context} context */
async function usualOrder({ ask, options }) {
  if (options.sort || options.metrics || recorded('sync', 'cpu').length < 2) return options.sort;
  const [waited, spun] = await Promise.all(
    ['sync', 'cpu'].map(async (metrics) => {
      /** @type {Table} */
      const { rows } = await ask('table', {
        filter: narrowedTo('KNOWN(SOBJ)'),
        by: 'Lock',
        metrics,
        limit: 1,
      });
      return rows[0]?.values[0] ?? 0;
    }),
  );
  return spun > waited ? 'cpu' : options.sort;
}

/** @type {import('../types.js').View} */
export async function locksView(context) {
  // `cpu` brings in the spin locks, for which nobody sleeps.
  const usual = recorded('sync', 'waits', 'longest', 'cpu', 'threads');
  const options = { ...context.options, sort: await usualOrder(context) };
  const table = await askPage(
    { ...context, options },
    'Lock',
    (usual.length > 1 ? usual : ['samples']).join(','),
  );
  const heading = head(
    'Locks',
    'Waits for locks, and the CPU time of spinning and atomic instructions',
    metricsButton(table),
  );
  const current = startingRow(table, context.options.lock);
  if (current < 0) {
    return [
      heading,
      recorded('sync').length
        ? nothingFound('locks')
        : emptyState('Lock waits were not recorded', 'Record with --sync to trace them.'),
    ];
  }
  suggest(context.signal, () => proposeRows(table, [current]));
  const detail = await detailPane('lists detail', () => lockDetail(context, table, current));
  const list = objectTable(table, {
    compact: true,
    current,
    onSelect([index]) {
      if (index === undefined) return;
      noteOptions({ lock: table.rows[index].keys[0] });
      detail.show(() => lockDetail(context, table, index));
    },
    onOpen: () => applyEntry('and'),
  });
  return [
    heading,
    h(
      'div',
      'split',
      h('div', 'pane', body(`locks ${context.options.page}`, list)),
      detail.element,
    ),
    foot(table.notes, pager(table.groups, PAGE_ROWS, 'row')),
  ];
}
