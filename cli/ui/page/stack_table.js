// One call stack, leaf first, with a link to each frame's source line.
import { h } from './dom.js';
import { proposeFunctions, sourceLink } from './functions.js';
import { grid } from './grid.js';
import { follow } from './state.js';

/**
 * @typedef {{function: string, name: string, module: string, file: string, line: number,
 *   inlined: boolean}} Frame
 */

/** @param {Frame[]} stack */
export function stackTable(stack) {
  /** @param {Frame} frame */
  const linkOf = (frame) => sourceLink(frame.function, frame.line);
  const rows = stack.map((frame) =>
    h(
      'tr',
      {},
      h(
        'td',
        'name',
        h(
          'div',
          { class: 'clip', title: frame.name },
          frame.name,
          frame.inlined && h('span', 'faint', ' (inlined)'),
        ),
      ),
      h(
        'td',
        {},
        frame.line > 0 &&
          h('a', { href: linkOf(frame), tabindex: -1 }, `${frame.file}:${frame.line}`),
      ),
      h('td', 'fill faint', frame.module),
    ),
  );
  return grid('Stack', '', [], rows, {
    onSelect: (indices) =>
      proposeFunctions(
        indices.map((index) => ({ key: stack[index].function, name: stack[index].name })),
        true,
      ),
    onOpen: (index) => follow(linkOf(stack[index])),
  });
}
