// What was opened: its facts, objects and metrics.
import { ask } from './api.js';

/** @type {import('./types.js').Summary} */
export let summary;

export async function loadSummary() {
  summary = await ask('summary');
}

/** @param {string} name */
export function findObject(name) {
  return summary.objects.find((object) => object.name.toLowerCase() === name.toLowerCase());
}

/** @param {string} name */
export function findMetric(name) {
  return summary.metrics.find((metric) => metric.name === name);
}

/** Whether the files have `mem` in different units, so that it cannot be added over them. */
export function hasMixedUnits() {
  return Boolean(findMetric('mem')?.recorded && !findMetric('mem')?.additive);
}

/** Of the metrics named, those that were recorded and can be shown. @param {...string} names */
export function recorded(...names) {
  return names.filter((name) => findMetric(name)?.recorded && !(name === 'mem' && hasMixedUnits()));
}

/** The first of the metrics that was recorded. @param {...string} names */
export function firstRecorded(...names) {
  return recorded(...names)[0] ?? 'samples';
}
