// Before and after: two of the open files, as times, findings, a flame graph and tables.
import { ask as askUnfiltered } from '../api.js';
import { matchCommand } from '../command.js';
import { h } from '../dom.js';
import { count, countOf, duration, measure, rowName } from '../format.js';
import { tooltipOf } from '../overlays.js';
import { firstRecorded, summary } from '../recording.js';
import { setOptions } from '../state.js';
import { across, figure, key, shownTable } from '../story/parts.js';
import { titleOf } from '../story/story.js';
import { body, emptyState, head, metricPicker, notes, picker } from '../widgets.js';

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

/** @param {string} name @param {string} title @param {string[]} words headings @param {string[][]} rows */
function changeTable(name, title, words, rows, more = 0) {
  const columns = [
    ...['before', 'after', 'change', 'ratio'].map((each) => ({ name: each, is_text: false })),
    ...words.map((each) => ({ name: each, is_text: true })),
  ];
  return shownTable({ name, title, columns, rows, more });
}

/** @param {any} changes as `mobj compare --format json` */
function wholeRuns(changes) {
  /** @param {Change} change @param {string} name */
  const row = (change, name) => [
    ...changeCells(change, duration),
    name,
    change.within_error ? 'within sampling error' : '',
  ];
  /** @type {(Change & {name: string})[]} */
  const parts = changes.breakdown;
  const findings = ['new', 'kept', 'gone'].flatMap((fate) =>
    changes.findings[fate].map((/** @type {any} */ each) =>
      row(each.cost, `${fate}: ${titleOf(each)}`),
    ),
  );
  return [
    changeTable(
      'times',
      'Where the time went, in the whole of each run',
      ['', ''],
      [
        row(changes.elapsed, 'elapsed'),
        row(changes.cpu, 'cpu'),
        ...parts.filter(({ before, after }) => before || after).map((part) => row(part, part.name)),
      ],
    ),
    findings.length
      ? changeTable('findings', 'Findings, and the time that they cost', ['', ''], findings)
      : h('p', {}, 'Neither run has a finding.'),
    notes(changes.notes),
  ];
}

/** Rows are matched by name, as keys differ between runs. @param {import('../types.js').Table[]} tables */
function objectChanges(tables) {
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
  const [{ name }, metric] = [tables[0].objects[0], tables[0].metrics[0]];
  return (
    rows.length > 0 &&
    changeTable(
      name,
      `${metric.name} by ${name}, the largest change first`,
      [name],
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

/** @type {import('../types.js').View} */
export async function compareView({ ask, filter, options, signal, width }) {
  const { files } = summary;
  if (files.length < 2) return [emptyState('Open two files to compare them')];
  const {
    before = '1',
    after = String(files.length),
    metric = firstRecorded('cpu', 'mem'),
  } = options;
  const changes = await askUnfiltered('changes', { before, after }, signal);
  /** @param {string} route @param {import('../types.js').Parameters} parameters */
  const askBoth = (route, parameters) =>
    Promise.all(
      [before, after].map((side) =>
        ask(route, {
          ...parameters,
          metrics: metric,
          filter: `EXPID == ${Number(side)}${filter && ` && (${filter})`}`,
        }),
      ),
    );
  const trees = await askBoth('calltree', { limit: NODES });
  const tables = await Promise.all(OBJECTS.map((by) => askBoth('table', { by, limit: ROWS_READ })));
  const root = mergeTrees(trees, metric);
  const lacking = trees.some(({ total }) => total[metric] === null);
  const hidden = trees[0].hidden + trees[1].hidden;
  /** @type {[string, string][]} */
  const choices = files.map((file, index) => [String(index + 1), file]);
  matchCommand(['--by', 'Experiment,Function', '--metrics', metric]);
  return [
    head('Compare', '', metricPicker(metric)),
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
        ...wholeRuns(changes),
        lacking && h('p', 'unjudged', `One of the runs did not record ${metric}.`),
        !lacking &&
          root.children.size > 0 &&
          differentialFlame(
            root,
            options.path?.split('\n') ?? [],
            { name: metric, unit: trees[0].units[metric] ?? '' },
            width,
          ),
        hidden > 0 &&
          notes([
            `Each run has only its ${count(NODES)} costliest calls here; ${countOf(hidden, 'cheaper one')} count as nothing.`,
          ]),
        tables.map(objectChanges),
      ),
    ),
  ];
}
