// One page of an object's rows, as a table that sorts.
import { h } from './dom.js';
import { anyOf } from './filter.js';
import { propose } from './filter_bar.js';
import { metricTitle, rowAddress, rowClause, rowName } from './format.js';
import { grid, hasShare, metricCells, metricHeading } from './grid.js';
import { setOptions, state } from './state.js';
import { button } from './widgets.js';

/** @typedef {import('./types.js').Table} Table */
/** @typedef {import('./types.js').Row} Row */

const NAMES_IN_A_LABEL = 4;

/** The table with only some of its rows. @param {Table} table @param {(row: Row) => unknown} keeps */
export function keepRows(table, keeps) {
  return { ...table, rows: table.rows.filter(keeps) };
}

/**
 * Composes the clause for some rows in the filter bar.
 * @param {Table} table @param {number[]} indices
 * @param {(row: Row) => string} [nameOf] where the first object's name does not tell the row
 */
export function proposeRows(table, indices, nameOf = undefined) {
  if (!indices.length) return propose(null);
  const rows = indices.map((index) => table.rows[index]);
  const [object] = table.objects;
  const brief = rows.length > 1 && !object.named;
  const names = rows.map(
    nameOf ?? ((row) => (brief && (rowAddress(table, row) ?? row.keys[0])) || rowName(table, row)),
  );
  const more = rows.length > NAMES_IN_A_LABEL ? ` and ${rows.length - NAMES_IN_A_LABEL} more` : '';
  const holdsFunctions = object.name === 'Function' && object.named;
  return propose({
    text: anyOf(rows.map((row) => rowClause(table, row))),
    label: `${nameOf ? '' : `${object.name}: `}${names.slice(0, NAMES_IN_A_LABEL).join(', ')}${more}`,
    functions: rows.flatMap(({ keys: [key] }, index) =>
      holdsFunctions && key !== null ? [{ key, name: names[index] }] : [],
    ),
  });
}

/** @param {string} text @param {string} sort @param {string} sortedBy */
function sorter(text, sort, sortedBy) {
  const active = sort === sortedBy;
  const reversed = Boolean(state.options.reverse);
  const rising = (sort === 'name') !== reversed;
  const changes = { sort, reverse: active && !reversed ? 1 : null, page: null };
  return {
    content: button(active ? `${text} ${rising ? '↑' : '↓'}` : text, () => setOptions(changes), {
      class: 'quiet',
      'aria-label': `Sort by ${sort}`,
    }),
    order: active ? (rising ? 'ascending' : 'descending') : undefined,
  };
}

/** @param {Table} table @param {number} nameColumns @param {boolean} compact */
function headings(table, nameColumns, compact) {
  const byName = sorter(table.objects[0].name, 'name', table.sort);
  const lead = table.metrics[table.lead];
  return [
    h(
      'tr',
      {},
      h('th', { colspan: nameColumns, 'aria-sort': byName.order }, byName.content),
      table.metrics.flatMap((metric) => {
        const { content, order } = sorter(metricTitle(metric), metric.name, table.sort);
        return metricHeading(metric, content, order);
      }),
      !compact && h('th', 'fill', lead.total !== null && lead.name),
    ),
    h(
      'tr',
      'total',
      h('td', { colspan: nameColumns }, 'Total'),
      table.metrics.flatMap((metric) =>
        metric.total === null
          ? h('td', 'number faint', metric.form === 'ratio' ? '–' : 'not recorded')
          : [metricCells(metric, metric.total)[0], hasShare(metric) && h('td')],
      ),
      !compact && h('td'),
    ),
  ];
}

/** Its label alone, unless another row has the same. @param {Table} table @param {Row} row */
function briefName(table, row) {
  const [label] = row.labels;
  const isShared = table.rows.some((other) => other !== row && other.labels[0] === label);
  return label && !isShared ? label : rowName(table, row);
}

/**
 * @param {Table} table
 * @param {Partial<import('./selection.js').Behaviour> & {compact?: boolean}} behaviour
 *   a compact table draws its bars under the names
 */
export function objectTable(table, { compact = false, ...behaviour }) {
  const [{ name, named }] = table.objects;
  /** @param {Row} row */
  const labelOf = (row) => row.labels[0] ?? '';
  const labelled = !named && !compact && table.rows.some(labelOf);
  const most = Math.max(...table.rows.map((row) => row.values[table.lead] ?? 0)) || 1;
  /** @param {string} text @param {string} style */
  const nameCell = (text, style) =>
    h('td', 'name', h('div', { class: `clip ${style}`, title: text }, text));

  const rows = table.rows.map((row) => {
    const [key, text] = [row.keys[0], rowName(table, row)];
    const share = (row.values[table.lead] ?? 0) / most;
    const style = key === null ? 'faint' : named ? '' : 'mono';
    return h(
      'tr',
      { 'data-key': key },
      compact
        ? h(
            'td',
            {
              class: `fill ${key === null ? 'faint' : ''}`,
              title: text,
              style: { '--share': share },
            },
            briefName(table, row),
          )
        : nameCell(named ? text : (rowAddress(table, row) ?? key ?? text), style),
      labelled && nameCell(labelOf(row), ''),
      table.metrics.flatMap((metric, index) => metricCells(metric, row.values[index])),
      !compact && h('td', 'fill', h('div', { class: 'bar', style: { width: `${100 * share}%` } })),
    );
  });
  return grid(name, compact ? 'ranking' : '', headings(table, labelled ? 2 : 1, compact), rows, {
    ...behaviour,
    onSelect(indices) {
      proposeRows(table, indices);
      behaviour.onSelect?.(indices);
    },
  });
}
