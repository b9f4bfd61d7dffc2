// The functions, and the callers and callees of the selected one.
import { metricsOf } from '../costs.js';
import { detailPane } from '../detail_pane.js';
import { h } from '../dom.js';
import { suggest } from '../filter_bar.js';
import { measure } from '../format.js';
import { disassemblyLink, proposeFunctions, sourceLink } from '../functions.js';
import { hasShare, ranking } from '../grid.js';
import { objectTable, proposeRows } from '../object_table.js';
import { askPage, metricsButton, noRows, PAGE_ROWS } from './object.js';
import { firstRecorded, recorded } from '../recording.js';
import { follow, noteOptions, setOptions } from '../state.js';
import { body, emptyState, foot, head, nothingFound, pager } from '../widgets.js';

/**
 * @typedef {import('../costs.js').Cost} Cost
 * @typedef {{key: string | null, name: string, attributed: Cost}} Call
 * @typedef {import('../costs.js').CostView & {function: string, inclusive: Cost, exclusive: Cost,
 *   callers: Call[], callees: Call[]}} Callers
 */

/** @param {string} title @param {Call[]} all @param {import('../types.js').Metric} metric */
function callList(title, all, metric) {
  const calls = all.filter(({ attributed }) => attributed[metric.name]);
  const entries = calls.map(({ name, attributed }) => ({ name, value: attributed[metric.name] }));
  return body(
    title,
    ranking(title, metric, entries, {
      onSelect: (indices) =>
        proposeFunctions(
          indices.flatMap((index) => {
            const { key, name } = calls[index];
            return key ? [{ key, name }] : [];
          }),
          true, // a caller's cost is in what it calls
        ),
      onOpen: (index) => calls[index].key && setOptions({ function: calls[index].key }),
    }),
    !calls.length && h('p', 'faint none', `None with any ${metric.name}.`),
  );
}

/** @param {import('../types.js').Context} context @param {string} key @param {string} metricName */
async function functionDetail({ ask }, key, metricName) {
  /** @type {Callers} */
  const view = await ask('callers', { function: `#${key}`, metrics: metricName });
  if (view.unavailable) return [emptyState('No callers', view.unavailable)];
  const [metric] = metricsOf(view);
  const costs =
    `${metric.name} ${measure(metric, view.inclusive[metric.name])} with callees, ` +
    `${measure(metric, view.exclusive[metric.name])} without`;
  return [
    h(
      'header',
      {},
      h('h2', {}, view.function),
      h('span', 'faint', costs),
      h(
        'div',
        'row links',
        h('a', { href: sourceLink(key) }, 'Source'),
        h('a', { href: disassemblyLink(key) }, 'Disassembly'),
      ),
    ),
    callList('Callers', view.callers, metric),
    callList('Callees', view.callees, metric),
  ];
}

function usualMetrics() {
  const lead = firstRecorded('cpu', 'mem');
  const others = recorded('mem', 'sync').filter((name) => name !== lead);
  return [lead, `i.${lead}`, ...others].join(',');
}

/** @type {import('../types.js').View} */
export async function functionsView(context) {
  const table = await askPage(context, 'Function', usualMetrics());
  const heading = head(
    'Functions',
    'i. marks a cost with the callees included',
    metricsButton(table),
  );
  if (!table.rows.length) return [heading, noRows(table)];
  const key = context.options.function ?? table.rows.find((row) => row.keys[0])?.keys[0];
  if (!key) return [heading, nothingFound('named functions', ...table.notes)];

  const lead = table.metrics[table.lead];
  const metric = hasShare(lead) ? lead.name : firstRecorded('cpu', 'mem');
  const current = table.rows.findIndex((row) => row.keys[0] === key);
  if (current >= 0) suggest(context.signal, () => proposeRows(table, [current]));
  const detail = await detailPane('lists detail', () => functionDetail(context, key, metric));
  const list = objectTable(table, {
    compact: true,
    current,
    onSelect([index]) {
      const chosen = table.rows[index]?.keys[0];
      if (!chosen) return;
      noteOptions({ function: chosen });
      detail.show(() => functionDetail(context, chosen, metric));
    },
    onOpen(index) {
      const [chosen] = table.rows[index].keys;
      if (chosen) follow(sourceLink(chosen));
    },
  });
  return [
    heading,
    h(
      'div',
      'split',
      h('div', 'pane', body(`functions ${context.options.page} ${table.sort}`, list)),
      detail.element,
    ),
    foot(table.notes, pager(table.groups, PAGE_ROWS, 'function')),
  ];
}
