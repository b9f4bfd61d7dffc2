// The first tab: what was found, what was recorded, and how much of it has an address.
import { ask } from '../api.js';
import { matchCommand } from '../command.js';
import { fill, h } from '../dom.js';
import { findingsList } from '../findings.js';
import { bytes, count, countOf, duration, measure, metricTitle, rowName } from '../format.js';
import { ranking } from '../grid.js';
import { keepRows, proposeRows } from '../object_table.js';
import { findMetric, firstRecorded, recorded } from '../recording.js';
import { go, state } from '../state.js';
import { body, errorState, facts, head, notes } from '../widgets.js';

/**
 * @typedef {import('../types.js').Table} Table
 * @typedef {Record<string, any> & {notes: string[], caches: {level: number, size: number}[]}} File
 * @typedef {{experiments: File[], samples: number, with_vaddr: number, with_paddr: number,
 *   origins: Record<string, number>, reasons: Record<string, number>}} Info
 */

const TOP_ROWS = 5;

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

/** @param {AbortSignal} signal @param {string} tab @param {string} object @param {string} metric */
async function topRows(signal, tab, object, metric) {
  const question = { by: object, metrics: metric, sort: metric, limit: TOP_ROWS };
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

/** @type {import('../types.js').View} */
export async function overviewView({ signal }) {
  matchCommand([], 'diagnose', false);
  const metrics = recorded('samples', 'cpu', 'mem', 'sync', 'idle', 'blocked', 'preempted');
  /** @type {[Info, Table]} */
  const [info, whole] = await Promise.all([
    ask('info', {}, signal),
    ask('table', { metrics: metrics.join(',') }, signal),
  ]);
  const about = state.clauses.length ? 'The whole recording: the filter does not apply here' : '';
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
          totals(whole),
          section('Findings', later('Looking for problems…', findingsList(signal))),
          later('', topRows(signal, 'object:VA_Line', 'VA_Line', firstRecorded('mem'))),
          later('', topRows(signal, 'functions', 'Function', firstRecorded('cpu', 'mem'))),
        ),
        h('div', {}, info.experiments.map(recordingSection), addressSection(info)),
      ),
    ),
  ];
}
