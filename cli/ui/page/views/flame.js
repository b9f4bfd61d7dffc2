// The call tree as a flame graph, callers on top.
import { matchCommand } from '../command.js';
import { metricsOf } from '../costs.js';
import { fill, h } from '../dom.js';
import { countOf, measure, percent } from '../format.js';
import { proposeFunctions } from '../functions.js';
import { tooltipOf } from '../overlays.js';
import { firstRecorded } from '../recording.js';
import { makeSelectable } from '../selection.js';
import { noteOptions, setOptions } from '../state.js';
import { body, button, foot, head, metricPicker, nothingFound } from '../widgets.js';

/**
 * @typedef {import('../costs.js').Cost} Cost
 * @typedef {{key: string | null, name: string, parent: number | null, depth: number,
 *   inclusive: Cost, exclusive: Cost}} CallNode
 * @typedef {import('../costs.js').CostView & {nodes: CallNode[], hidden: number}} Tree
 * @typedef {{index: number, left: number, width: number, above: boolean}} Box in fractions
 */

const NODES = 4000;
const ROW_PIXELS = 20;
const LEAST_PIXELS = 2;
const TEXT_PIXELS = 28;

/** The function keys from the root down, which name a node under any filter. */
function pathOf(/** @type {CallNode[]} */ nodes, /** @type {number} */ index) {
  const keys = [];
  for (let node = nodes[index]; node.parent !== null; node = nodes[node.parent])
    keys.unshift(node.key ?? '0');
  return keys.join('.');
}

/** The nodes along as much of a path as exists, from the root. */
function followPath(/** @type {CallNode[]} */ nodes, /** @type {string} */ path) {
  const trail = [0];
  for (const key of path.split('.')) {
    const child = nodes.findIndex(
      (node) => node.parent === trail.at(-1) && (node.key ?? '0') === key,
    );
    if (child < 0) break;
    trail.push(child);
  }
  return trail;
}

/** @param {CallNode[]} nodes @param {string} metric @param {number[]} trail @param {number} least */
function layOut(nodes, metric, trail, least) {
  const top = trail[trail.length - 1];
  const whole = nodes[top].inclusive[metric] || 1;
  /** @type {Box[]} */
  const boxes = trail.map((index) => ({ index, left: 0, width: 1, above: index !== top }));
  const nextLeft = new Map([[top, 0]]);
  nodes.forEach(({ parent, inclusive }, index) => {
    const left = nextLeft.get(parent ?? -1);
    const width = (inclusive[metric] ?? 0) / whole;
    if (parent === null || left === undefined || width < least) return;
    nextLeft.set(parent, left + width).set(index, left);
    boxes.push({ index, left, width, above: false });
  });
  return boxes;
}

/** Hues only tell neighbours apart, and a function keeps its own. @param {string} name */
function hueOf(name) {
  return (
    14 + ([...name].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 9973, 7) % 36)
  );
}

/** @param {CallNode[]} nodes @param {Box[]} boxes @param {number} from @param {string} key */
function neighbour(nodes, boxes, from, key) {
  const { index, left } = boxes[from];
  const level = boxes.filter((box) => nodes[box.index].depth === nodes[index].depth);
  /** @type {Record<string, () => Box | undefined>} */
  const ways = {
    ArrowUp: () => boxes.find((box) => box.index === nodes[index].parent),
    ArrowDown: () => boxes.find((box) => nodes[box.index].parent === index),
    ArrowLeft: () => level.filter((box) => box.left < left).at(-1),
    ArrowRight: () => level.find((box) => box.left > left),
  };
  return key in ways ? boxes.indexOf(ways[key]() ?? boxes[from]) : undefined;
}

/** @param {Tree} tree @param {Box[]} boxes @param {number} pixels across */
function flameGraph(tree, boxes, pixels) {
  const { nodes } = tree;
  const [metric] = metricsOf(tree);
  /** @param {Cost} cost */
  const costText = (cost) =>
    `${measure(metric, cost[metric.name])}, ${percent((cost[metric.name] ?? 0) / (metric.total || 1))}`;
  const frames = boxes.map(({ index, left, width, above }) => {
    const { name, depth, inclusive, exclusive } = nodes[index];
    return h(
      'div',
      {
        class: `clip${above ? ' above' : ''}${width * pixels < TEXT_PIXELS ? ' thin' : ''}`,
        role: 'option',
        style: {
          left: `${100 * left}%`,
          width: `${100 * width}%`,
          top: `${depth * ROW_PIXELS}px`,
          '--hue': hueOf(name),
        },
        ...tooltipOf(() => [
          name,
          `with callees: ${costText(inclusive)}`,
          `without: ${costText(exclusive)}`,
        ]),
      },
      name,
    );
  });
  const depth = Math.max(...boxes.map(({ index }) => nodes[index].depth));
  const graph = h(
    'div',
    {
      class: 'flame',
      role: 'listbox',
      'aria-label': 'Flame graph',
      'data-keep': 'flame',
      style: { height: `${(depth + 1) * ROW_PIXELS}px` },
    },
    frames,
  );
  makeSelectable(graph, frames, {
    onSelect(indices) {
      const chosen = indices
        .map((at) => nodes[boxes[at].index])
        .flatMap(({ key, name }) => (key ? [{ key, name }] : []));
      proposeFunctions(chosen, true);
      if (chosen.length) noteOptions({ function: chosen[0].key });
    },
    onOpen: (at) => setOptions({ path: pathOf(nodes, boxes[at].index) }),
    move: (at, key) => neighbour(nodes, boxes, at, key),
  });
  return graph;
}

/** A field that dims the frames whose names lack its text. @param {HTMLElement} graph */
function searchField(graph) {
  const found = h('span', 'faint');
  const input = h('input', {
    type: 'text',
    placeholder: 'Find',
    'aria-label': 'Find a function',
    spellcheck: 'false',
  });
  input.addEventListener('input', () => {
    const frames = [...graph.children];
    const wanted = input.value.toLowerCase();
    const matches = frames.filter(
      (frame) =>
        !frame.classList.toggle('dimmed', !frame.textContent?.toLowerCase().includes(wanted)),
    );
    fill(found, wanted && countOf(matches.length, 'frame'));
  });
  return h('div', 'field', found, input);
}

/** @type {import('../types.js').View} */
export async function flameView({ ask, options, width }) {
  const { metric = firstRecorded('cpu', 'mem'), path = '' } = options;
  matchCommand(['--calltree', '--metrics', metric, '--limit', String(NODES)]);
  /** @type {Tree} */
  const tree = await ask('calltree', { metrics: metric, limit: NODES });
  const trail = followPath(tree.nodes, path);
  const graph =
    tree.nodes.length > 1 &&
    flameGraph(tree, layOut(tree.nodes, metric, trail, LEAST_PIXELS / width), width);
  const heading = head(
    'Flame graph',
    'Callers on top; double-click a frame to zoom',
    graph && searchField(graph),
    metricPicker(metric),
    button('Reset', () => setOptions({ path: null }), {
      disabled: trail.length < 2,
      'aria-label': 'Reset the zoom',
    }),
  );
  if (!graph) return [heading, nothingFound(`stacks with ${metric}`, ...tree.notes)];
  const cut = tree.hidden
    ? [`Left out: ${countOf(tree.hidden, 'cheaper call')}. Filter to see more.`]
    : [];
  return [heading, body('flame', graph), foot([...cut, ...tree.notes])];
}
