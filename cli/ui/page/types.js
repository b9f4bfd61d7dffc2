// The server's answers, and what a view is given. docs/analyzer.md describes the routes.

/**
 * @typedef {{name: string, expression: string, summary: string, origin: string,
 *   built_in: boolean}} DefinedObject
 * @typedef {{name: string, unit: string, meaning: string, recorded: boolean,
 *   additive: boolean}} MetricDescription
 * @typedef {{version: string, files: string[], arguments: string[], filter: string,
 *   during: TimeRange | null, from: number, to: number, line_size: number, has: {paddr: boolean, heap: boolean},
 *   objects: DefinedObject[], metrics: MetricDescription[],
 *   tokens: {name: string, description: string}[]}} Summary
 */

/**
 * A value of null was not recorded.
 * @typedef {{name: string, unit: string, form: string, total: number | null}} Metric
 * @typedef {{keys: (string | null)[], labels: (string | null)[], values: (number | null)[],
 *   clause: string}} Row
 * @typedef {{objects: {name: string, expression: string, named: boolean}[], metrics: Metric[],
 *   lead: number, sort: string, groups: number, rows: Row[], notes: string[]}} Table
 */

/** @typedef {{from: number, to: number}} TimeRange */

/**
 * @typedef {Record<string, string | number | boolean | string[] | null | undefined>} Parameters
 *
 * @typedef {object} Context
 * @property {Record<string, string>} options the view's own part of the URL
 * @property {string} filter
 * @property {string | undefined} during the filter's range of time
 * @property {(route: string, parameters?: Parameters) => Promise<any>} ask adds the filter
 * @property {AbortSignal} signal raised when the user has moved on
 * @property {number} width of the view, in pixels
 * @property {number} height
 *
 * @typedef {(context: Context) => Promise<import('./dom.js').Child[]>} View
 */

export {};
