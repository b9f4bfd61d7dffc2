// Reads the answers that `mobj report` also gives: callers, call tree, listings and layout.

/**
 * @typedef {Record<string, number | null>} Cost by metric
 * @typedef {{metrics: string[], units: Record<string, string>, total: Cost,
 *   notes: string[], unavailable?: string}} CostView `unavailable` comes alone
 */

/** @param {CostView} view @returns {import('./types.js').Metric[]} */
export function metricsOf({ metrics, units, total }) {
  return metrics.map((name) => ({
    name,
    unit: units[name] ?? '',
    form: 'additive',
    total: total[name],
  }));
}

/** @param {import('./types.js').Metric} metric */
export function inclusiveOf(metric) {
  return { ...metric, name: `i.${metric.name}`, form: 'inclusive' };
}
