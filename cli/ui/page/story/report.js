// Draws `mobj diagnose --format html` from the data in its own file.
import { fill, h, part } from '../dom.js';
import { shownTable } from './parts.js';
import { scalingPictures } from './scaling.js';
import { storyOf } from './story.js';

/**
 * @type {{version: string, filter: string, scaling: import('./scaling.js').Scaling | null,
 *   runs: import('./parts.js').Story[]}}
 */
const report = JSON.parse(part('data').textContent ?? '');

/** The page's own makes links to its views, which a report lacks. @param {string} text */
function prose(text, style = '') {
  const pieces = text.split(/`([^`]*)`/);
  return h(
    'p',
    style,
    pieces.map((piece, index) => (index % 2 ? h('code', {}, piece) : piece)),
  );
}

/** @param {import('./parts.js').Story} story */
function runSection(story) {
  return h(
    'section',
    {},
    h('h1', {}, story.title),
    story.command !== 'COMMAND' && h('code', 'faint', story.command),
    storyOf(story, { prose, unfolded: Infinity, listed: Infinity }),
    h('div', 'story', story.tables.filter(({ name }) => name !== 'levels').map(shownTable)),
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
  report.scaling && h('section', {}, h('h1', {}, 'Speedup'), scalingPictures(report.scaling)),
  report.runs.map(runSection),
  h('p', 'faint', `Made by mobj ${report.version}.`),
);
