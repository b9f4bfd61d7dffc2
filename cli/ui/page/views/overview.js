// The first tab: what was found, what was recorded, and how much of it has an address.
import { ask } from '../api.js';
import { matchCommand } from '../command.js';
import { fill, h } from '../dom.js';
import { rangeLabel, rangeOf } from '../during.js';
import { findingsList } from '../findings.js';
import { bytes, count, countOf, duration, measure, metricTitle, rowName } from '../format.js';
import { ranking } from '../grid.js';
import { keepRows, proposeRows } from '../object_table.js';
import { findMetric, firstRecorded, hasMixedUnits, recorded, summary } from '../recording.js';
import { go, linkTo, state } from '../state.js';
import { scalingPictures } from '../story/scaling.js';
import { body, errorState, facts, head, notes } from '../widgets.js';

/**
 * @typedef {import('../types.js').Context} Context
 * @typedef {import('../types.js').Table} Table
 * @typedef {Record<string, any> & {notes: string[], caches: {level: number, size: number}[]}} File
 * @typedef {{experiments: File[], samples: number, with_vaddr: number, with_paddr: number,
 *   origins: Record<string, number>, reasons: Record<string, number>}} Info
 */

const TOP_ROWS = 5;
const FILES_UNFOLDED = 4;

/** @param {string} title @param {...import('../dom.js').Child} content */
function section(title, ...content) {
  return h('section', { 'aria-label': title }, h('h2', {}, title), content);
}

/** @param {...unknown} parts */
function listOf(...parts) {
  return parts.filter(Boolean).join(', ');
}

/** @param {File} file */
function recordingSection(file) {
  const warnings = [
    !file.complete && 'The recording did not finish; this is what it had saved.',
    file.lost && `The kernel lost ${countOf(file.lost, 'record')}.`,
    file.throttled && `The kernel throttled sampling ${countOf(file.throttled, 'time')}.`,
    file.kept_from && `Events before ${duration(file.kept_from)} were not kept.`,
    file.why_no_vaddr,
    file.why_no_paddr,
  ];
  return section(
    file.file,
    facts([
      ['Command', file.command && h('code', {}, file.command)],
      [
        'Ran',
        listOf(
          file.date &&
            new Date(1000 * file.date).toLocaleString(undefined, {
              dateStyle: 'medium',
              timeStyle: 'short',
            }),
          file.duration && `for ${duration(file.duration)}`,
          file.exit_status && `exit status ${file.exit_status}`,
        ),
      ],
      [
        'Threads',
        file.threads > 0 &&
          `${count(file.threads)} in ${count(file.processes)} process${file.processes === 1 ? '' : 'es'}`,
      ],
      [
        'Source',
        listOf(file.source, file.rate && `${count(file.rate)} Hz`, file.heap && 'heap followed'),
      ],
      ['Thread states', file.states ? `from ${file.states}` : 'not recorded'],
      [
        'Lock waits',
        { agent: 'traced', futex: 'from futex calls' }[String(file.sync)] ?? 'not recorded',
      ],
      [
        'Machine',
        listOf(file.host, file.architecture, file.kernel, file.virtual_machine && 'virtual'),
      ],
      ['Processor', listOf(file.processor, file.cpus && countOf(file.cpus, 'CPU'))],
      ['Caches', listOf(...file.caches.map(({ level, size }) => `L${level} ${bytes(size)}`))],
    ]),
    notes([...new Set([...warnings.filter(Boolean), ...file.notes])]),
  );
}

/** @param {Info} info */
function addressSection(info) {
  if (!info.samples) return section('Addresses', h('p', 'faint', 'There are no samples.'));
  const metric = { name: 'samples', unit: '', form: 'additive', total: info.samples };
  /** @param {Record<string, number>} counts @param {string} prefix */
  const entriesOf = (counts, prefix) =>
    Object.entries(counts)
      .sort(([, left], [, right]) => right - left)
      .map(([name, value]) => ({ name: `${prefix}: ${name}`, value }));
  return section(
    'Addresses',
    ranking(
      '',
      metric,
      [
        { name: 'With a virtual address', value: info.with_vaddr },
        { name: 'With a physical address', value: info.with_paddr },
        ...entriesOf(info.origins, 'Origin'),
        ...entriesOf(info.reasons, 'No address'),
      ],
      null,
      info.samples,
    ),
  );
}

/** @param {Table} table */
function totals({ metrics }) {
  return h(
    'div',
    'totals',
    metrics.map((metric) =>
      h(
        'div',
        { 'data-metric': metric.name, title: findMetric(metric.name)?.meaning },
        h('span', 'faint', metricTitle(metric)),
        h('b', {}, measure(metric, metric.total)),
      ),
    ),
  );
}

/** @param {Context} context @param {string} tab @param {string} object @param {string} metric */
async function topRows({ signal, during }, tab, object, metric) {
  const question = { by: object, metrics: metric, sort: metric, limit: TOP_ROWS, during };
  const table = keepRows(await ask('table', question, signal), (row) => row.values[0]);
  const { rows } = table;
  const entries = rows.map((row) => ({ name: rowName(table, row), value: row.values[0] }));
  return (
    rows.some((row) => row.keys[0] !== null) &&
    ranking(object, table.metrics[0], entries, {
      onSelect: (indices) => proposeRows(table, indices),
      onOpen: () => go({ tab }),
    })
  );
}

/** An element that is filled when its answer comes. @param {string} waiting @param {Promise<import('../dom.js').Child>} content */
function later(waiting, content) {
  const element = h('div', { 'aria-busy': 'true' }, h('p', 'faint', waiting));
  content.catch(errorState).then((child) => {
    fill(element, child);
    element.hidden = !child;
    element.removeAttribute('aria-busy');
  });
  return element;
}

/**
 * Each file is judged by itself: a share of several runs together describes none of them.
 * @param {Context} context @param {import('../story/scaling.js').Scaling | null} scaling
 */
function findingsSections(context, scaling) {
  const { files } = summary;
  /** @param {number} experiment */
  const list = (experiment) => later('Looking for problems…', findingsList(context, experiment));
  if (files.length < 2) return [section('Findings', list(0))];
  /** @param {string} title @param {number} experiment */
  function folded(title, experiment) {
    const details = h('details', {}, h('summary', {}, title));
    details.addEventListener('toggle', () => details.append(list(experiment)), { once: true });
    return details;
  }
  const sections = files.map((file, index) =>
    (scaling ? index + 1 === scaling.experiment : index < FILES_UNFOLDED)
      ? section(`Findings in ${file}`, list(index + 1))
      : folded(`Findings in ${file}`, index + 1),
  );
  return [
    scaling
      ? section('Speedup', scalingPictures(scaling))
      : h('a', { href: linkTo({ tab: 'compare' }) }, 'Compare before and after'),
    ...sections.filter(({ tagName }) => tagName === 'SECTION'),
    h(
      'div',
      'story',
      sections.filter(({ tagName }) => tagName === 'DETAILS'),
      hasMixedUnits()
        ? h(
            'p',
            'unjudged',
            'These files measure mem in different units, which cannot be added. The other tabs count samples in its place; open a file alone to see its mem.',
          )
        : folded('Findings in all the files together, as for the processes of one job', 0),
    ),
  ];
}

/** @type {import('../types.js').View} */
export async function overviewView(context) {
  const { signal, during } = context;
  matchCommand([], 'diagnose', false);
  const metrics = recorded('samples', 'cpu', 'mem', 'sync', 'idle', 'blocked', 'preempted');
  /** @type {[Info, Table]} */
  const [info, whole] = await Promise.all([
    ask('info', {}, signal),
    ask('table', { metrics: metrics.join(','), during }, signal),
  ]);
  const { scaling, failure } = await ask('scaling', {}, signal).catch((error) => ({
    scaling: null,
    failure: errorState(error),
  }));
  const range = rangeOf(state.clauses);
  const about = range
    ? `Only ${rangeLabel(range)}${context.filter && '; the rest of the filter does not apply here'}`
    : context.filter && 'The whole recording: the filter does not apply here';
  return [
    head('Overview', about),
    body(
      'overview',
      h(
        'div',
        'overview',
        h(
          'div',
          {},
          failure,
          findingsSections(context, scaling),
          summary.files.length > 1
            ? section('All the files together', totals(whole))
            : totals(whole),
          later('', topRows(context, 'object:VA_Line', 'VA_Line', firstRecorded('mem'))),
          later('', topRows(context, 'functions', 'Function', firstRecorded('cpu', 'mem'))),
        ),
        h('div', {}, info.experiments.map(recordingSection), addressSection(info)),
      ),
    ),
  ];
}
