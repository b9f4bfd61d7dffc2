// Where the page has what a note's flags of `mobj report` would print.
import { h } from './dom.js';
import { findObject } from './recording.js';
import { linkTo, linkWithOptions } from './state.js';

/** Matches each run of flags that `flagLink` may know, with its backquotes. */
export const REPORT_FLAGS =
  /`?(?:mobj report )?(?:--by [\w,]*\w(?: --metrics [\w.,]*\w)?|--metrics [\w.,]*\w|--timeline|--disasm)(?![\w%>(-])`?/;

/** @param {string[]} names @param {string | undefined} metrics */
function objectLink(names, metrics) {
  if (!names.every(findObject) || names.length > 2) return null;
  const [rows, columns] = names;
  const href = columns
    ? linkTo({
        tab: 'matrix',
        options: { rows, columns, ...(metrics && { metric: metrics.split(',')[0] }) },
      })
    : linkTo({ tab: `object:${rows}`, options: metrics ? { metrics } : {} });
  return h('a', { href }, columns ? `the map of ${rows} by ${columns}` : `the ${rows} tab`);
}

/** @param {string} flags @returns {HTMLElement | null} */
export function flagLink(flags) {
  if (flags.startsWith('`') !== flags.endsWith('`')) return null; // part of a longer command
  const by = /--by ([\w,]+)/.exec(flags)?.[1];
  const metrics = /--metrics ([\w.,]+)/.exec(flags)?.[1];
  if (by) return objectLink(by.split(','), metrics);
  if (metrics)
    return h(
      'a',
      { href: linkWithOptions({ metrics, metric: metrics.split(',')[0], sort: null }) },
      `the metric ${metrics}`,
    );
  const tab = flags.includes('--timeline') ? 'timeline' : 'disassembly';
  return h('a', { href: linkTo({ tab }) }, `the ${tab}`);
}
