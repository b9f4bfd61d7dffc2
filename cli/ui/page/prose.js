// A sentence from the engine, with its backquoted names and its flags as code.
import { h } from './dom.js';

/** @param {string} text @param {string} [style] */
export function prose(text, style = '') {
  return h(
    'p',
    style,
    text.split(/(`[^`]*`|(?<![\w-])--[a-z][a-z-]*)/).map((piece, index) => {
      if (index % 2 === 0) return piece;
      return piece[0] === '`' ? h('code', {}, piece.slice(1, -1)) : h('code', 'flag', piece);
    }),
  );
}
