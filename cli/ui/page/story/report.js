// Draws `mobj diagnose --format html` from the data in its own file.
import { fill, h, part } from '../dom.js';
import { prose } from '../prose.js';
import { shownTable } from './parts.js';
import { scalingPictures } from './scaling.js';
import { LEADING_TABLES, storyOf } from './story.js';

/**
 * @type {{version: string, filter: string, scaling: import('./scaling.js').Scaling | null,
 *   range: string | null, note: string | null, index: import('./parts.js').ShownTable | null,
 *   runs: import('./parts.js').Story[]}}
 */
const report = JSON.parse(part('data').textContent ?? '');

/** @param {import('./parts.js').Story} story */
function runSection(story) {
  return h(
    'section',
    {},
    h('h1', {}, story.title),
    story.command !== 'COMMAND' && h('code', 'faint', story.command),
    storyOf(story, { unfolded: Infinity, listed: Infinity }),
    h(
      'div',
      'story',
      story.tables.filter(({ name }) => !LEADING_TABLES.includes(name)).map(shownTable),
    ),
  );
}

const dark = window.matchMedia('(prefers-color-scheme: dark)');
const followSystem = () =>
  (document.documentElement.dataset.theme = dark.matches ? 'dark' : 'light');
dark.addEventListener('change', followSystem);
followSystem();

document.title = `${report.runs.map(({ title }) => title).join(', ')} · mobj`;
fill(
  part('report'),
  report.filter && h('p', {}, 'Filter: ', h('code', {}, report.filter)),
  report.range && h('p', {}, report.range),
  report.scaling && h('section', {}, h('h1', {}, 'Speedup'), scalingPictures(report.scaling)),
  report.runs.map(runSection),
  report.index && h('section', 'story', shownTable(report.index)),
  report.note && prose(report.note),
  h('p', 'faint', `Made by mobj ${report.version}.`),
);
