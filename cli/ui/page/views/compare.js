// Before and after: two of the open files, as times, findings, a flame graph and tables.
import { ask as askUnfiltered } from '../api.js';
import { matchCommand } from '../command.js';
import { h } from '../dom.js';
import { count, countOf, duration, measure, rowName } from '../format.js';
import { tooltipOf } from '../overlays.js';
import { summary } from '../recording.js';
import { setOptions } from '../state.js';
import { across, figure, key, shownTable } from '../story/parts.js';
import { titleOf } from '../story/story.js';
import { body, emptyState, head, notes, picker } from '../widgets.js';

/**
 * @typedef {{before: number | null, after: number | null, within_error?: boolean | null}} Change
 * @typedef {{name: string, costs: number[], children: Map<string, Call>}} Call before and after
 * @typedef {{name: string, unit: string}} Metric
 */

const NODES = 4000;
const ROWS_READ = 1000;
const ROWS_SHOWN = 15;
const ROW_PIXELS = 20;
const LEAST_PIXELS = 5;
const FIGURES = ['before', 'after', 'change', 'ratio'];
const USUAL_METRICS = ['cpu', 'mem', 'samples'];
const OBJECTS = ['Function', 'DataObject', 'SourceLine'];

/** @param {Change} change @param {(value: number) => string} show */
function changeCells({ before, after }, show) {
  const sides = [before, after].map((value) => (value === null ? '–' : show(value)));
  if (before === null || after === null) return [...sides, '', ''];
  const sign = after > before ? '+' : after < before ? '−' : '';
  return [
    ...sides,
    sign + show(Math.abs(after - before)),
    before ? `${(after / before).toFixed(2)}×` : '',
  ];
}

/**
 * @param {string} name @param {string} title
 * @param {string[]} headings those not in FIGURES are of words @param {string[][]} rows
 */
function changeTable(name, title, headings, rows, more = 0) {
  const columns = headings.map((each) => ({ name: each, is_text: !FIGURES.includes(each) }));
  return shownTable({ name, title, columns, rows, more });
}

/** @param {any} changes as `mobj compare --format json` */
function wholeRuns(changes) {
  /** @param {Change} change @param {string} name */
  const row = (change, name) => [
    name,
    ...changeCells(change, duration),
    change.within_error ? 'within sampling error' : '',
  ];
  /** @type {(Change & {name: string})[]} */
  const parts = changes.breakdown;
  const findings = ['new', 'kept', 'gone'].flatMap((fate) =>
    changes.findings[fate].map((/** @type {any} */ each) =>
      row(each.cost, `${fate}: ${titleOf(each)}`),
    ),
  );
  const headings = ['', ...FIGURES, ''];
  return [
    findings.length
      ? changeTable('findings', 'Findings, and the time that they cost', headings, findings)
      : h('p', {}, 'Neither run has a finding.'),
    changes.notes.length > 0 && h('div', 'unjudged', notes(changes.notes)),
    changeTable('times', 'The time, and where that of all the threads went', headings, [
      row(changes.elapsed, 'elapsed time'),
      row(changes.cpu, 'CPU time'),
      ...parts
        .filter(({ before, after }) => before || after)
        .map((part) => row(part, `· ${part.name}`)),
    ]),
  ];
}

/**
 * Why two runs cannot be compared by a metric, or false.
 * @param {Record<'before' | 'after', Record<string, string>>} units @param {string} metric
 */
function whyNotBy({ before, after }, metric) {
  if (!(metric in before && metric in after))
    return `The run ${metric in before ? 'after' : 'before'} did not record ${metric}, so they cannot be compared by it.`;
  return (
    before[metric] !== after[metric] &&
    `${metric} is in ${before[metric]} before and in ${after[metric]} after, so they cannot be compared by it.`
  );
}

/** Rows are matched by name, as keys differ between runs. @param {import('../types.js').Table[]} tables @param {Metric} metric */
function objectChanges(tables, metric) {
  /** @type {Map<string, (number | null)[]>} */
  const costs = new Map();
  // A row that a table lacks costs nothing there, unless the table was cut.
  const absent = tables.map(({ groups, rows, metrics }) =>
    groups > rows.length || metrics[0].total === null ? null : 0,
  );
  tables.forEach((table, side) => {
    for (const row of table.rows) {
      const pair = costs.get(rowName(table, row)) ?? [...absent];
      if (row.values[0] !== null) pair[side] = (pair[side] ?? 0) + row.values[0];
      costs.set(rowName(table, row), pair);
    }
  });
  /** @param {(number | null)[]} pair */
  const size = ([before, after]) => Math.abs((after ?? 0) - (before ?? 0));
  const rows = [...costs]
    .filter(([, pair]) => pair.some(Boolean))
    .sort(([, one], [, other]) => size(other) - size(one));
  const { name } = tables[0].objects[0];
  return (
    rows.some(([label]) => label !== '<Unknown>') &&
    changeTable(
      name,
      `${metric.name} by ${name}, the largest change first`,
      [...FIGURES, name],
      rows
        .slice(0, ROWS_SHOWN)
        .map(([label, [before, after]]) => [
          ...changeCells({ before, after }, (value) => measure(metric, value)),
          label,
        ]),
      rows.length - ROWS_SHOWN,
    )
  );
}

/** @param {{nodes: {name: string, parent: number | null, inclusive: any}[]}[]} trees @param {string} metric */
function mergeTrees(trees, metric) {
  /** @type {(name: string) => Call} */
  const newCall = (name) => ({ name, costs: [0, 0], children: new Map() });
  const root = newCall('<Total>');
  trees.forEach(({ nodes }, side) => {
    /** @type {Call[]} */
    const calls = [];
    for (const { name, parent, inclusive } of nodes) {
      const call = parent === null ? root : (calls[parent].children.get(name) ?? newCall(name));
      if (parent !== null) calls[parent].children.set(name, call);
      call.costs[side] += inclusive[metric] ?? 0;
      calls.push(call);
    }
  });
  return root;
}

/**
 * A frame is as wide as both runs together, so that one that is gone still shows.
 * @param {Call} root @param {string[]} path names down to the frame that fills the width
 * @param {Metric} metric @param {number} pixels
 */
function differentialFlame(root, path, metric, pixels) {
  const trail = [];
  let top = root;
  for (const name of path) {
    const child = top.children.get(name);
    if (!child) break;
    top = child;
    trail.push(name);
  }
  /** @param {Call} call */
  const widthOf = ({ costs }) => (costs[0] + costs[1]) / (top.costs[0] + top.costs[1]);
  const queue = [{ call: top, left: 0, names: trail }];
  for (const { call, left, names } of queue) {
    let next = left;
    for (const child of call.children.values()) {
      if (widthOf(child) * pixels >= LEAST_PIXELS)
        queue.push({ call: child, left: next, names: [...names, child.name] });
      next += widthOf(child);
    }
  }
  const frames = queue.map(({ call, left, names }) => {
    const [before, after] = call.costs;
    const [was, is, change] = changeCells({ before, after }, (value) => measure(metric, value));
    return h(
      'div',
      {
        class: `clip ${after > before ? 'more' : 'less'}`,
        style: {
          left: across(left),
          width: across(widthOf(call)),
          top: `${(names.length - trail.length) * ROW_PIXELS}px`,
          '--strength': across(Math.abs(after - before) / Math.max(before, after)),
        },
        ondblclick: () =>
          setOptions({ path: (call === top ? names.slice(0, -1) : names).join('\n') }),
        ...tooltipOf(() => [call.name, `before: ${was}`, `after: ${is}`]),
      },
      `${call.name} ${change}`,
    );
  });
  const depth = queue[queue.length - 1].names.length - trail.length + 1;
  return figure(
    'flame',
    `${metric.name} by call, callers on top. A frame's width is both runs together. Double-click one to zoom, and the top one to go back.`,
    h('div', { class: 'flame', style: { height: `${depth * ROW_PIXELS}px` } }, frames),
    key([
      ['write', 'costs more after'],
      ['bar', 'costs less after'],
    ]),
  );
}

/** The flame graph and the tables. @param {import('../types.js').Context} context @param {string[]} sides EXPIDs @param {Metric} metric */
async function costChanges({ ask, filter, options, width }, sides, metric) {
  /** @param {string} route @param {import('../types.js').Parameters} parameters */
  const askBoth = (route, parameters) =>
    Promise.all(
      sides.map((side) =>
        ask(route, {
          ...parameters,
          metrics: metric.name,
          filter: `EXPID == ${Number(side)}${filter && ` && (${filter})`}`,
        }),
      ),
    );
  const trees = await askBoth('calltree', { limit: NODES });
  const tables = await Promise.all(OBJECTS.map((by) => askBoth('table', { by, limit: ROWS_READ })));
  const root = mergeTrees(trees, metric.name);
  const hidden = trees[0].hidden + trees[1].hidden;
  const lacksStacks = trees.some(({ total, nodes }) => total[metric.name] && nodes.length < 2);
  return [
    filter &&
      h('p', 'faint', 'The filter narrows what follows, and not the findings and times above.'),
    lacksStacks
      ? h('p', 'faint', 'There is no flame graph, as a run has no call stacks.')
      : root.children.size > 0 &&
        differentialFlame(root, options.path?.split('\n') ?? [], metric, width),
    hidden > 0 &&
      notes([
        `Each run has only its ${count(NODES)} costliest calls here; ${countOf(hidden, 'cheaper one')} count as nothing.`,
      ]),
    ...tables.map((pair) => objectChanges(pair, metric)),
  ];
}

/** @type {import('../types.js').View} */
export async function compareView(context) {
  const { options, during, signal } = context;
  const { files } = summary;
  if (files.length < 2) return [emptyState('Open two files to compare them')];
  const { before = '1', after = String(files.length) } = options;
  const changes = await askUnfiltered('changes', { before, after, during }, signal);
  const { units } = changes;
  const comparable = Object.keys(units.before).filter((name) => !whyNotBy(units, name));
  const wanted = [...(options.metric ? [options.metric] : []), ...USUAL_METRICS];
  const metric = [...wanted, ...comparable].find((name) => comparable.includes(name)) ?? 'events';
  const passedOver = new Set(wanted.filter((name) => name in units.before || name in units.after));
  /** @type {[string, string][]} */
  const choices = files.map((file, index) => [String(index + 1), file]);
  matchCommand(['--by', 'Experiment,Function', '--metrics', metric]);
  return [
    head(
      'Compare',
      '',
      picker(
        'Metric',
        'metric',
        metric,
        comparable.map((name) => [name, name]),
      ),
    ),
    body(
      'compare',
      h(
        'div',
        'story comparison',
        h(
          'div',
          'sides',
          picker('Before', 'before', before, choices),
          picker('After', 'after', after, choices),
        ),
        wholeRuns(changes),
        [...passedOver]
          .map((name) => whyNotBy(units, name))
          .map((why) => why && h('p', 'unjudged', why)),
        await costChanges(context, [before, after], {
          name: metric,
          unit: units.before[metric] ?? '',
        }),
      ),
    ),
  ];
}
