// A variable's or a type's fields, holes and cache lines, with the cost of each field.
import { matchCommand } from '../command.js';
import { metricsOf } from '../costs.js';
import { detailPane } from '../detail_pane.js';
import { h } from '../dom.js';
import { applyEntry, suggest } from '../filter_bar.js';
import { bytes, count, rowName } from '../format.js';
import { grid, metricCells, metricHeading, ranking } from '../grid.js';
import { keepRows, proposeRows } from '../object_table.js';
import { askCostliest } from './object.js';
import { firstRecorded } from '../recording.js';
import { noteOptions } from '../state.js';
import { beforeAndAfter } from '../story/struct_pictures.js';
import { body, emptyState, foot, head, nothingFound, toggle } from '../widgets.js';

/**
 * @typedef {{name: string | null, type: string | null, hole: boolean, depth: number,
 *   bit_offset: number, bit_size: number, size: number, line: number,
 *   cost: import('../costs.js').Cost, reads: number, writes: number, threads: number}} Field
 * @typedef {import('../costs.js').CostView & {name: string, line_size: number,
 *   fields: Field[], proposal: import('../story/struct_pictures.js').Proposal | null}} Layout
 */

const SUBJECTS = 200;
const LONG_LAYOUT = 200; // rows; a longer one opens on its hot fields
const INDENT_PIXELS = 14;

/** Whole bytes, or BYTES:BITS. @param {number} bits */
function bitsText(bits) {
  return bits % 8 ? `${Math.floor(bits / 8)}:${bits % 8}` : count(bits / 8);
}

/** The whole, then the innermost fields that cost anything, by their paths. @param {Layout} layout */
function hotFirst(layout) {
  const metrics = metricsOf(layout);
  /** @type {string[]} */
  const path = [];
  const named = layout.fields.map((field) => {
    path.splice(field.depth, Infinity, field.name ?? '');
    return { ...field, name: path.slice(1).filter(Boolean).join('.') };
  });
  /** @param {Field} field */
  const costs = (field) => metrics.some(({ name }) => field.cost[name]);
  const costly = named.slice(1).filter(costs);
  /** @param {Field} field */
  const lead = (field) => field.cost[metrics[0].name] ?? 0;
  const innermost = costly
    .filter(({ depth }, index) => !(costly[index + 1]?.depth > depth))
    .map((field) => ({ ...field, depth: 1 }))
    .sort((left, right) => lead(right) - lead(left));
  return { ...layout, fields: [layout.fields[0], ...innermost] };
}

/** @param {Layout} layout @param {boolean} inOrder of offsets */
function layoutTable(layout, inOrder) {
  const metrics = metricsOf(layout).filter(
    ({ name }, index) => !index || layout.fields[0].cost[name],
  );
  const [lead] = metrics;
  const whole = layout.fields[0].cost[lead.name] || 1;
  const rows = layout.fields.map((field, index) => {
    const share = (field.cost[lead.name] ?? 0) / whole;
    const startsLine = inOrder && index > 0 && field.line > layout.fields[index - 1].line;
    return h(
      'tr',
      {
        class: [field.hole && 'aside', startsLine && 'rule', index && share && 'warm']
          .filter(Boolean)
          .join(' '),
        style: { '--share': share },
      },
      h('td', 'number faint', (startsLine || !index || !inOrder) && count(field.line)),
      h('td', 'number', bitsText(field.bit_offset)),
      h('td', 'number', bitsText(field.bit_size)),
      h(
        'td',
        { class: 'name mono', style: { 'padding-left': `${16 + field.depth * INDENT_PIXELS}px` } },
        h('div', {}, field.hole ? '<hole>' : field.name || '<unnamed>'),
      ),
      h('td', { class: 'fill mono faint', title: field.type }, field.type),
      metrics.flatMap((metric) => metricCells(metric, field.cost[metric.name], true)),
      [field.reads, field.writes, field.threads].map((number) =>
        h('td', 'number', number > 0 && count(number)),
      ),
    );
  });
  /** @param {...string} titles */
  const numbers = (...titles) => titles.map((title) => h('th', 'number', title));
  const headings = h(
    'tr',
    {},
    numbers('Cache line', 'Offset', 'Size'),
    h('th', { style: { 'padding-left': '16px' } }, 'Field'),
    h('th', {}, 'Type'),
    metrics.flatMap((metric) => metricHeading(metric)),
    numbers('reads', 'writes', 'threads'),
  );
  return grid('Fields', 'listing layout', [headings], rows, null);
}

/** @param {import('../types.js').Context} context @param {string} name */
async function layoutPane({ ask, options }, name) {
  matchCommand(['--layout', name]);
  /** @type {Layout} */
  const layout = await ask('layout', { name });
  if (layout.unavailable) return [emptyState('No layout', layout.unavailable)];
  const order = options.order ?? (layout.fields.length > LONG_LAYOUT ? 'cost' : 'offset');
  const shown = order === 'cost' ? hotFirst(layout) : layout;
  const cold = layout.fields.length - shown.fields.length;
  return [
    h(
      'header',
      {},
      h(
        'h2',
        {},
        layout.name,
        h(
          'span',
          'faint',
          ` ${bytes(layout.fields[0].size)}, in cache lines of ${layout.line_size}`,
        ),
      ),
    ),
    body(
      `layout ${name} ${order}`,
      layoutTable(shown, shown === layout),
      layout.proposal &&
        h(
          'section',
          { class: 'story advice', 'aria-label': 'A better layout' },
          h('h2', {}, 'A better layout'),
          beforeAndAfter(layout.proposal, layout.line_size),
        ),
    ),
    foot(
      [
        ...(cold ? [`The fields with a cost, of ${count(layout.fields.length)} rows.`] : []),
        ...layout.notes,
      ],
      toggle('order', order, [
        ['cost', 'Hot fields'],
        ['offset', 'All, by offset'],
      ]),
    ),
  ];
}

/** @type {import('../types.js').View} */
export async function layoutView(context) {
  const { options } = context;
  const ofTypes = options.of === 'types';

  const table = keepRows(
    await askCostliest(context, ofTypes ? 'Type' : 'DataObject', firstRecorded('mem'), SUBJECTS),
    (row) => row.keys[0] !== null,
  );
  const { rows } = table;
  const heading = head(
    'Layout',
    'Fields, holes and cache lines',
    toggle(
      'of',
      options.of ?? '',
      [
        ['', 'Variables'],
        ['types', 'Types'],
      ],
      { name: null },
    ),
  );
  if (!rows.length)
    return [heading, nothingFound(ofTypes ? 'sampled types' : 'sampled variables', ...table.notes)];

  // By key, since types may share a name, or have none.
  const subjects = rows.map(({ keys }) => `${ofTypes ? 'type' : ''}#${keys[0]}`);
  const entries = rows.map((row) => {
    const isShared = rows.some((other) => other !== row && other.labels[0] === row.labels[0]);
    return {
      name: rowName(table, row) + (isShared ? ` #${row.keys[0]}` : ''),
      value: row.values[0],
    };
  });
  const name = options.name ?? subjects[0];
  const current = entries.findIndex((entry, index) => [entry.name, subjects[index]].includes(name));
  if (current >= 0) suggest(context.signal, () => proposeRows(table, [current]));
  const detail = await detailPane('wide detail', () => layoutPane(context, name));
  const list = ranking(table.objects[0].name, table.metrics[0], entries, {
    current,
    onSelect(indices) {
      proposeRows(table, indices);
      if (!indices.length) return;
      noteOptions({ name: subjects[indices[0]] });
      detail.show(() => layoutPane(context, subjects[indices[0]]));
    },
    onOpen: () => applyEntry('and'),
  });
  return [
    heading,
    h('div', 'split', h('div', 'pane list', body('subjects', list)), detail.element),
  ];
}
