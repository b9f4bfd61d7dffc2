// What the pictures of evidence are made of. None asks the server, so a report can draw them too.
import { h } from '../dom.js';
import { count } from '../format.js';
import { prose } from '../prose.js';

/**
 * @typedef {import('../dom.js').Child} Child
 * @typedef {{name: string, title: string, columns: {name: string, is_text: boolean}[],
 *   rows: string[][], more: number, notes?: string[]}} ShownTable
 * @typedef {{place: string, unavailable: string | null, marked: number[], first: number,
 *   lines: string[]}} Excerpt
 * @typedef {{from: number, to: number, bin_width: number, all_wakes: number,
 *   states: {name: string, label: string, glyph: string}[],
 *   rows: {thread: string | null, name: string | null, strip: string}[],
 *   wakes: {time: number, waker: string, woken: string}[]}} Stretch
 * @typedef {{kind: string, heading: string, share: number, address: string | null,
 *   object: string | null, filter: string, summary: string, advice: string, try_command?: string,
 *   evidence: Record<string, any>, tables: ShownTable[], sources: Excerpt[], timeline?: Stretch,
 *   goroutines_wait?: boolean, addresses?: [time: number, address: string][]}} Finding
 * @typedef {{findings: Finding[], all_findings: number, share_of: string, enough_samples: boolean,
 *   notes: string[], breakdown: {name: string, meaning?: string, share: number}[],
 *   thread_time: number,
 *   unjudged: {what: string, share: number, why: string, remedy: string}[], tables: ShownTable[],
 *   line_size: number, command: string, title?: string}} Story
 */

/** @param {number} fraction */
export const across = (fraction) => `${100 * fraction}%`;

/** @param {string} name for tests and styles @param {string} caption @param {...(Child | Child[])} content */
export function figure(name, caption, ...content) {
  return h('figure', { 'data-picture': name }, h('figcaption', {}, caption), ...content);
}

/** @param {[colour: string, meaning: string][]} entries */
export function key(entries) {
  return h(
    'div',
    'picture-key',
    entries.map(([colour, meaning]) =>
      h('span', {}, h('i', { style: { background: `var(--${colour})` } }), meaning),
    ),
  );
}

/** A named row, and what is drawn across it. @param {string} name @param {...(Child | Child[])} content */
export function lane(name, ...content) {
  return h(
    'div',
    'picture-lane',
    h('span', { class: 'clip', title: name }, name),
    h('div', {}, ...content),
  );
}

/** A box on a lane. @param {number} left @param {number} width @param {string} colour */
export function block(left, width, colour, text = '', title = text) {
  const style = { left: across(left), width: across(width), background: `var(--${colour})` };
  return h('i', { class: 'clip', style, title }, text);
}

/** @param {string} left @param {string} right what the lanes' ends stand for */
export function ends(left, right) {
  return h('div', 'picture-ends', h('span', {}, left), h('span', {}, right));
}

/**
 * @param {[name: string, value: number | null | undefined, colour?: string][]} entries
 * @param {(value: number) => string} show
 * @param {number} [whole] what a full bar stands for, if more than the largest value
 */
export function bars(entries, show, whole = 0) {
  const known = entries.filter(([, value]) => typeof value === 'number');
  const most = Math.max(whole, ...known.map(([, value]) => Number(value))) || 1;
  return known.map(([name, value, colour = 'bar']) =>
    h(
      'div',
      'picture-bar',
      lane(name, value !== 0 && block(0, Number(value) / most, colour)),
      h('span', {}, show(Number(value))),
    ),
  );
}

/** Boxes from left to right, with a word on the arrow between each two. @param {...(string | string[])} steps */
export function flow(...steps) {
  return h(
    'div',
    'picture-flow',
    steps.map((step) =>
      typeof step === 'string'
        ? h('span', {}, step)
        : h(
            'div',
            {},
            step.filter(Boolean).map((text, index) => h(index ? 'code' : 'b', {}, text)),
          ),
    ),
  );
}

/** @param {ShownTable} table */
export function shownTable({ name, title, columns, rows, more, notes = [] }) {
  /** @param {number} at */
  const styleOf = (at) => (columns[at].is_text ? 'words' : 'amount');
  /** @param {string} text @param {number} at */
  const cell = (text, at) =>
    columns[at].name === 'share'
      ? h('td', { class: 'amount part', style: { '--part': text } }, text)
      : h('td', styleOf(at), text);
  const headings = columns.map((column, at) => h('th', styleOf(at), column.name));
  return figure(
    `table ${name}`,
    title,
    h(
      'table',
      {},
      h('tr', {}, headings),
      rows.map((row) => h('tr', {}, row.map(cell))),
    ),
    more > 0 && h('p', 'faint', `${count(more)} more`),
    notes.map((note) => prose(note, 'faint')),
  );
}

/** @param {Excerpt} excerpt */
export function sourceLines({ place, unavailable, marked, first, lines }) {
  if (unavailable) return figure('source', place, h('p', 'faint', `No source: ${unavailable}`));
  const rows = lines.map((text, index) =>
    h(
      marked.includes(first + index) ? 'mark' : 'div',
      {},
      h('span', 'faint', String(first + index)),
      text,
    ),
  );
  return figure('source', place, h('pre', 'picture-source', rows));
}

/** @param {{function?: string, source?: string} | undefined} place a row of a table of code */
export const placeWords = (place) => [place?.function ?? '', place?.source ?? ''];

/**
 * @param {string} tag @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}
