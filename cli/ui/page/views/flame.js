// The call tree as a flame graph, callers on top.
import { matchCommand } from '../command.js';
import { metricsOf } from '../costs.js';
import { fill, h } from '../dom.js';
import { suggest } from '../filter_bar.js';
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
 * @typedef {{index: number, row: number, left: number, width: number, above: boolean,
 *   folded?: number}} Box in fractions; it may stand for several `folded` callers
 */

const NODES = 4000;
const ROW_PIXELS = 20;
const LEAST_PIXELS = 2;
const TEXT_PIXELS = 28;
const NEAR_CALLERS = 2; // of a zoomed frame; those further up share one row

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

/** The zoomed frame and the rows above it. @param {number[]} trail @returns {Box[]} */
function trailBoxes(trail) {
  const folded = trail.length - 2 - NEAR_CALLERS;
  const shown = folded > 1 ? [trail[0], ...trail.slice(folded)] : trail;
  return shown.map((index, row) => ({
    index,
    row,
    left: 0,
    width: 1,
    above: row < shown.length - 1,
    folded: row === 1 && folded > 1 ? folded : 0,
  }));
}

/** @param {CallNode[]} nodes @param {string} metric @param {number[]} trail @param {number} least */
function layOut(nodes, metric, trail, least) {
  const top = trail[trail.length - 1];
  const whole = nodes[top].inclusive[metric] || 1;
  const boxes = trailBoxes(trail);
  const skipped = trail.length - boxes.length;
  const nextLeft = new Map([[top, 0]]);
  nodes.forEach(({ parent, depth, inclusive }, index) => {
    const left = nextLeft.get(parent ?? -1);
    const width = (inclusive[metric] ?? 0) / whole;
    if (parent === null || left === undefined || width < least) return;
    nextLeft.set(parent, left + width).set(index, left);
    boxes.push({ index, row: depth - skipped, left, width, above: false });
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
  const { index, row, left, above } = boxes[from];
  const level = boxes.filter((box) => box.row === row);
  /** @type {Record<string, () => Box | undefined>} */
  const ways = {
    ArrowUp: () =>
      above ? boxes[from - 1] : boxes.find((box) => box.index === nodes[index].parent),
    ArrowDown: () =>
      above ? boxes[from + 1] : boxes.find((box) => nodes[box.index].parent === index),
    ArrowLeft: () => level.filter((box) => box.left < left).at(-1),
    ArrowRight: () => level.find((box) => box.left > left),
  };
  return key in ways ? boxes.indexOf(ways[key]() ?? boxes[from]) : undefined;
}

/** @param {import('../types.js').Metric} metric @param {number | null} cost */
function costText(metric, cost) {
  return `${measure(metric, cost)}, ${percent((cost ?? 0) / (metric.total || 1))}`;
}

/** @param {Tree} tree @param {Box[]} boxes @param {import('../types.js').Context} context */
function flameGraph(tree, boxes, { options, signal, width: pixels }) {
  const { nodes } = tree;
  const [metric] = metricsOf(tree);
  const frames = boxes.map(({ index, row, left, width, above, folded }) => {
    const { name, inclusive, exclusive } = nodes[index];
    return h(
      'div',
      {
        class: `clip${above ? ' above' : ''}${width * pixels < TEXT_PIXELS ? ' thin' : ''}`,
        role: 'option',
        style: {
          left: `${100 * left}%`,
          width: `${100 * width}%`,
          top: `${row * ROW_PIXELS}px`,
          '--hue': hueOf(name),
        },
        ...tooltipOf(() => [
          name,
          `with callees: ${costText(metric, inclusive[metric.name])}`,
          `without: ${costText(metric, exclusive[metric.name])}`,
        ]),
      },
      folded ? `… ${countOf(folded, 'caller')}, down to ${name}` : name,
    );
  });
  const depth = Math.max(...boxes.map(({ row }) => row));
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
  /** @param {number[]} indices */
  const functionsAt = (indices) =>
    indices
      .map((at) => nodes[boxes[at].index])
      .flatMap(({ key, name }) => (key ? [{ key, name }] : []));
  const current = options.frame
    ? boxes.findIndex(({ index }) => pathOf(nodes, index) === options.frame)
    : -1;
  if (current >= 0) suggest(signal, () => proposeFunctions(functionsAt([current]), true));
  makeSelectable(graph, frames, {
    current,
    onSelect(indices) {
      const chosen = functionsAt(indices);
      proposeFunctions(chosen, true);
      const frame = indices.length ? pathOf(nodes, boxes[indices[0]].index) : null;
      noteOptions({ frame, ...(chosen.length > 0 && { function: chosen[0].key }) });
    },
    onOpen: (at) => setOptions({ path: pathOf(nodes, boxes[at].index) }),
    move: (at, key) => neighbour(nodes, boxes, at, key),
  });
  return graph;
}

/**
 * The calls, in the whole tree, whose names hold a text. One inside another adds no cost.
 * @param {Tree} tree @param {string} wanted
 */
function search(tree, wanted) {
  const [{ name: metric }] = metricsOf(tree);
  const [matches, inside] = [new Set(), new Set()];
  let cost = 0;
  tree.nodes.forEach(({ name, parent, inclusive }, index) => {
    if (index && name.toLowerCase().includes(wanted)) matches.add(index);
    if (matches.has(index) && !inside.has(parent)) cost += inclusive[metric] ?? 0;
    if (matches.has(index) || inside.has(parent)) inside.add(index);
  });
  return { matches, cost };
}

/**
 * A field that dims the frames whose names lack its text, and underlines those that hide a match.
 * @param {Tree} tree @param {Box[]} boxes @param {HTMLElement} graph @param {string} text
 */
function searchField(tree, boxes, graph, text) {
  const found = h('span', { class: 'faint', id: 'found' });
  const input = h('input', {
    type: 'text',
    value: text,
    placeholder: 'Find',
    'aria-label': 'Find a function',
    'data-keep': 'find',
    spellcheck: 'false',
  });
  const frames = new Map(boxes.map(({ index }, at) => [index, graph.children[at]]));
  function mark() {
    const wanted = input.value.toLowerCase();
    const { matches, cost } = search(tree, wanted);
    const hiding = new Set();
    for (const match of wanted ? matches : []) {
      let drawn = match;
      while (!frames.has(drawn)) drawn = tree.nodes[drawn].parent;
      if (drawn !== match) hiding.add(drawn);
    }
    for (const [index, frame] of frames) {
      frame.classList.toggle('hides-match', hiding.has(index));
      frame.classList.toggle(
        'dimmed',
        Boolean(wanted) && !matches.has(index) && !hiding.has(index),
      );
    }
    const total = `${countOf(matches.size, 'frame')}: ${costText(metricsOf(tree)[0], cost)}`;
    fill(found, wanted && `${tree.hidden ? 'at least ' : ''}${total}`);
  }
  input.addEventListener('input', () => {
    mark();
    noteOptions({ find: input.value });
  });
  mark();
  return h('div', 'field', found, input);
}

/** @type {import('../types.js').View} */
export async function flameView(context) {
  const { ask, options, width } = context;
  const { metric = firstRecorded('cpu', 'mem'), path = '', find = '' } = options;
  matchCommand(['--calltree', '--metrics', metric, '--limit', String(NODES)]);
  /** @type {Tree} */
  const tree = await ask('calltree', { metrics: metric, limit: NODES });
  const trail = followPath(tree.nodes, path);
  const boxes =
    tree.nodes.length > 1 ? layOut(tree.nodes, metric, trail, LEAST_PIXELS / width) : [];
  const graph = boxes.length > 0 && flameGraph(tree, boxes, context);
  const heading = head(
    'Flame graph',
    'Callers on top; double-click a frame to zoom',
    graph && searchField(tree, boxes, graph, find),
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
  return [heading, body(`flame ${path}`, graph), foot([...cut, ...tree.notes])];
}
