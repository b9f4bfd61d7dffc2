// A function's source or disassembly, with the cost of each line.
import { matchCommand } from '../command.js';
import { inclusiveOf, metricsOf } from '../costs.js';
import { detailPane } from '../detail_pane.js';
import { h } from '../dom.js';
import { anyOf } from '../filter.js';
import { applyEntry, propose, suggest } from '../filter_bar.js';
import { countOf, rowName } from '../format.js';
import { disassemblyLink, proposeFunctions } from '../functions.js';
import { grid, metricCells, metricHeading, ranking } from '../grid.js';
import { askCostliest } from './object.js';
import { firstRecorded } from '../recording.js';
import { noteOptions } from '../state.js';
import { body, emptyState, foot, head, metricPicker, nothingFound, toggle } from '../widgets.js';

/**
 * @typedef {import('../costs.js').Cost} Cost
 * @typedef {{line?: number, address?: string, text: string | null, key: string | null,
 *   source?: string | null, target?: string | null, inclusive: Cost, exclusive: Cost}} Line
 * @typedef {import('../costs.js').CostView & {function: string,
 *   parts: {title: string, lines: Line[]}[]}} Listing
 * @typedef {{line: Line, title: string, place: number}} Entry `place` counts from the listing's start
 * @typedef {{title: string, route: string, token: string, place: string}} Kind
 */

const FUNCTIONS = 200;
const LONG_LISTING = 1000; // lines; a longer one is slow to draw, and its costs are hard to find
const CONTEXT_LINES = 3;

/** @param {Kind} kind @param {Entry[]} chosen */
function proposeLines(kind, chosen) {
  const keyed = chosen.filter(({ line }) => line.key);
  const names = keyed.map(
    ({ line, title }) => line.address ?? `${title.replace(/.*\//, '')}:${line.line}`,
  );
  const span = names.length > 2 ? `${names[0]} to ${names.at(-1)}` : names.join(', ');
  // By the stack, so that the clause keeps the whole cost that the line shows.
  const text = anyOf(keyed.map(({ line }) => `${line.key} IN ${kind.token}`));
  propose(keyed.length ? { text, label: `stack contains ${span}` } : null);
}

/** As the URL names it: a line's number, or an instruction's address. @param {Line} line */
function placeOf(line) {
  return line.address ?? String(line.line);
}

/** @param {Listing} listing @returns {Entry[]} */
function entriesOf({ parts }) {
  let place = 0;
  return parts.flatMap(({ title, lines }) =>
    lines.map((line) => ({ line, title, place: place++ })),
  );
}

/** @param {Entry[]} entries @param {string} wanted a line to keep as well */
function nearCosts(entries, wanted) {
  const matters = entries.map(
    ({ line }) => placeOf(line) === wanted || Object.values(line.inclusive).some(Boolean),
  );
  return entries.filter(({ place }) =>
    matters.slice(Math.max(0, place - CONTEXT_LINES), place + CONTEXT_LINES + 1).includes(true),
  );
}

/** @param {Kind} kind @param {Listing} listing @param {Entry[]} entries @param {string} wanted a line to show */
function listingTable(kind, listing, entries, wanted) {
  const metrics = metricsOf(listing).filter(
    ({ name }, index) => !index || entries.some(({ line }) => line.inclusive[name]),
  );
  /** @param {Line} line its largest share of any metric */
  const shareOf = (line) =>
    Math.max(...metrics.map(({ name, total }) => (line.inclusive[name] ?? 0) / (total || 1)));
  const most = entries.reduce((largest, { line }) => Math.max(largest, shareOf(line)), 0);
  const named = entries.findIndex(({ line }) => placeOf(line) === wanted);
  const shown = named >= 0 ? named : entries.findIndex(({ line }) => shareOf(line) === most);

  const rows = entries.map(({ line, title, place }, index) => {
    const before = entries[index - 1];
    const followsBreak = before && (before.title !== title || before.place !== place - 1);
    const remark = [
      before && before.title !== title && title,
      line.source !== before?.line.source && line.source,
    ];
    return h(
      'tr',
      {
        class: [shareOf(line) && 'warm', followsBreak && 'rule'].filter(Boolean).join(' '),
        style: { '--share': shareOf(line) / (most || 1) },
        'data-reveal': index === shown,
      },
      metrics.flatMap((metric) =>
        metricCells(inclusiveOf(metric), line.inclusive[metric.name], true),
      ),
      h('td', 'place', placeOf(line)),
      h('td', 'code', line.text, line.target && h('span', 'target', ` <${line.target}>`)),
      h('td', 'faint remark', remark.filter(Boolean).join(' · ')),
    );
  });
  const headings = h(
    'tr',
    {},
    metrics.flatMap((metric) => metricHeading(inclusiveOf(metric))),
    h('th', 'number', kind.place),
    h('th', { colspan: 2, class: 'fill', title: listing.parts[0]?.title }, listing.parts[0]?.title),
  );
  return grid(kind.title, 'listing', [headings], rows, {
    current: named,
    onSelect(indices) {
      const chosen = indices.map((index) => entries[index]);
      proposeLines(kind, chosen);
      noteOptions({ line: chosen[0] && placeOf(chosen[0].line) });
    },
    onOpen: () => applyEntry('and'),
  });
}

/** @param {Kind} kind @param {import('../types.js').Context} context @param {string} key @param {string} line */
async function listingPane(kind, { ask, options, signal }, key, line) {
  const metrics = options.metric;
  matchCommand([`--${kind.route}`, `#${key}`, ...(metrics ? ['--metrics', metrics] : [])]);
  /** @type {Listing} */
  const listing = await ask(kind.route, { function: `#${key}`, metrics });
  if (listing.unavailable) {
    const instead =
      kind.route === 'source' && h('a', { href: disassemblyLink(key) }, 'Show its disassembly');
    return [emptyState(`No ${kind.title.toLowerCase()}`, listing.unavailable, instead)];
  }
  const all = entriesOf(listing);
  const isLong = all.length > LONG_LISTING;
  const entries = isLong && !options.all ? nearCosts(all, line) : all;
  const named = entries.find((entry) => placeOf(entry.line) === line);
  if (named?.line.key) suggest(signal, () => proposeLines(kind, [named]));
  const cut =
    entries.length < all.length
      ? [`Left out: ${countOf(all.length - entries.length, 'line')} far from any cost.`]
      : [];
  return [
    h('header', {}, h('h2', {}, listing.function)),
    body(`listing ${key} ${options.all}`, listingTable(kind, listing, entries, line)),
    foot(
      [...cut, ...listing.notes],
      isLong &&
        toggle('all', options.all ?? '', [
          ['', 'Near costs'],
          ['1', 'All lines'],
        ]),
    ),
  ];
}

/** @param {Kind} kind @returns {import('../types.js').View} */
function listingView(kind) {
  return async (context) => {
    const { options } = context;
    const metric = options.metric ?? firstRecorded('cpu', 'mem');
    const table = await askCostliest(context, 'LEAF', metric, FUNCTIONS);
    const functions = table.rows.flatMap((row) =>
      row.keys[0] ? [{ key: row.keys[0], name: rowName(table, row), value: row.values[0] }] : [],
    );
    const heading = head(
      kind.title,
      'Costs include what a line calls',
      metricPicker(options.metric ?? '', 'or usual'),
    );
    const key = options.function ?? functions[0]?.key;
    if (!key) return [heading, nothingFound('named functions', ...table.notes)];

    const current = functions.findIndex((each) => each.key === key);
    if (current >= 0) suggest(context.signal, () => proposeFunctions([functions[current]]));
    const detail = await detailPane('wide detail', () =>
      listingPane(kind, context, key, options.line),
    );
    const list = ranking('Function', table.metrics[0], functions, {
      current,
      onSelect(indices) {
        const chosen = indices.map((index) => functions[index]);
        proposeFunctions(chosen);
        if (!chosen.length) return;
        noteOptions({ function: chosen[0].key, line: null });
        detail.show(() => listingPane(kind, context, chosen[0].key, ''));
      },
    });
    return [
      heading,
      h('div', 'split', h('div', 'pane list', body('functions', list)), detail.element),
    ];
  };
}

export const sourceView = listingView({
  title: 'Source',
  route: 'source',
  token: 'STACKL',
  place: 'Line',
});
export const disassemblyView = listingView({
  title: 'Disassembly',
  route: 'disasm',
  token: 'STACKI',
  place: 'Address',
});
