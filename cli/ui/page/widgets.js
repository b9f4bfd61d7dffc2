// The small parts that every view is made of.
import { messageOf } from './api.js';
import { clamp, h } from './dom.js';
import { flagLink, REPORT_FLAGS } from './flag_links.js';
import { count, countOf, metricTitle } from './format.js';
import { prose } from './prose.js';
import { summary } from './recording.js';
import { go, refresh, setOptions, state } from './state.js';

/** @typedef {import('./dom.js').Child} Child */

/**
 * `data-keep` lets an element keep its focus and scroll position when its view is drawn again.
 * @param {string} text @param {() => unknown} onclick @param {import('./dom.js').Attributes} [more]
 */
export function button(text, onclick, more = {}) {
  const keep = more['aria-label'] ?? text;
  return h(
    'button',
    { type: 'button', 'data-keep': keep, onclick: () => onclick(), ...more },
    text,
  );
}

/** @param {string} title @param {Child | Child[]} about @param {...Child} controls */
export function head(title, about, ...controls) {
  const remark = h('div', 'clip faint', about);
  remark.title = remark.textContent ?? '';
  return h('div', 'head', h('h1', { title }, title), remark, controls);
}

/** @param {string} name @param {...(Child | Child[])} children */
export function body(name, ...children) {
  return h('div', { class: 'body', 'data-keep': `${name} body` }, ...children);
}

/** Prose in which flags that the page can follow are links. @param {string} text */
function note(text) {
  const paragraph = h('p');
  let done = 0;
  for (const { 0: flags, index } of text.matchAll(RegExp(REPORT_FLAGS, 'g'))) {
    const link = flagLink(flags);
    const isInCode = text.slice(0, index).split('`').length % 2 === 0;
    if (!link || isInCode) continue;
    paragraph.append(...prose(text.slice(done, index)).childNodes, link);
    done = index + flags.length;
  }
  paragraph.append(...prose(text.slice(done)).childNodes);
  return paragraph;
}

/** @param {string[]} lines */
export function notes(lines) {
  return h('div', 'notes', lines.map(note));
}

/** @param {string[]} lines @param {...Child} more */
export function foot(lines, ...more) {
  return (lines.length > 0 || more.some(Boolean)) && h('div', 'foot', notes(lines), more);
}

/** @param {string} title @param {...Child} more */
export function emptyState(title, ...more) {
  const lines = more.map((line) => (typeof line === 'string' && line ? note(line) : line));
  return h('div', 'state', h('h2', {}, title), lines);
}

/** For a view that has nothing to show, perhaps because of the filter. */
export function nothingFound(/** @type {string} */ what, /** @type {string[]} */ ...reasons) {
  if (!state.clauses.length) return emptyState(`No ${what} in this recording`, ...reasons);
  const clear = h(
    'p',
    {},
    button('Clear the filter', () => go({ clauses: [] })),
  );
  return emptyState(`The filter keeps no ${what}`, ...reasons, clear);
}

/** @param {unknown} error */
export function errorState(error) {
  const hasOptions = Object.keys(state.options).length > 0;
  return h(
    'div',
    { class: 'state', role: 'alert' },
    h('h2', {}, 'This cannot be shown'),
    h('pre', messageOf(error).includes('\n') ? 'verdict' : 'verdict wraps', messageOf(error)),
    h(
      'div',
      'row',
      button('Try again', refresh),
      hasOptions && button('Reset this view', () => go({ options: {} })),
    ),
  );
}

/**
 * A list that sets one option of the view.
 * @param {string} caption @param {string} option @param {string} chosen
 * @param {[value: string, text: string][]} choices
 * @param {import('./state.js').OptionChanges} [also] set along with it
 */
export function picker(caption, option, chosen, choices, also = {}) {
  const list = h(
    'select',
    { 'data-keep': option, 'aria-label': caption },
    choices.map(([value, text]) => h('option', { value, selected: value === chosen }, text)),
  );
  list.addEventListener('change', () => setOptions({ ...also, [option]: list.value }));
  return h('label', 'field', h('span', {}, caption), list);
}

/**
 * @param {string} chosen
 * @param {'additive' | 'or usual' | 'any'} [offer] the second adds a choice that leaves it to mobj
 */
export function metricPicker(chosen, offer = 'additive') {
  /** @type {[string, string][]} */
  const choices = summary.metrics
    .filter((metric) => metric.recorded && (offer === 'any' || metric.additive))
    .map((metric) => [metric.name, metricTitle(metric)]);
  if (offer === 'or usual') choices.unshift(['', 'usual']);
  return picker('Metric', 'metric', chosen, choices);
}

/**
 * Joined buttons that set one option of the view.
 * @param {string} option @param {string} chosen @param {[value: string, text: string][]} choices
 * @param {import('./state.js').OptionChanges} [also]
 */
export function toggle(option, chosen, choices, also = {}) {
  return h(
    'div',
    'joined',
    choices.map(([value, text]) =>
      button(text, () => setOptions({ ...also, [option]: value }), {
        'aria-pressed': String(value === chosen),
      }),
    ),
  );
}

/** The first row of the page that the URL names. @param {number} pageSize */
export function pageOffset(pageSize) {
  return (Math.max(1, Math.floor(Number(state.options.page)) || 1) - 1) * pageSize;
}

/** @param {number} total @param {number} pageSize @param {string} thing */
export function pager(total, pageSize, thing) {
  const offset = pageOffset(pageSize);
  const things = countOf(total, thing);
  if (total <= pageSize && !offset) return h('div', 'pager faint', things);
  const [page, pages] = [offset / pageSize + 1, Math.ceil(total / pageSize)];
  /** @param {number} wanted */
  const turnTo = (wanted) => setOptions({ page: clamp(Math.floor(wanted) || 1, 1, pages) });
  /** @param {string} text @param {string} label @param {number} wanted */
  const turner = (text, label, wanted) =>
    button(text, () => turnTo(wanted), {
      'aria-label': label,
      title: label,
      disabled: clamp(wanted, 1, pages) === page,
    });
  const entry = h('input', {
    type: 'text',
    value: page,
    'aria-label': 'Page',
    'data-keep': 'page',
  });
  entry.addEventListener('change', () => turnTo(Number(entry.value.replaceAll(',', ''))));
  return h(
    'div',
    'pager',
    h(
      'span',
      'faint',
      `${count(offset + 1)}–${count(Math.min(total, offset + pageSize))} of ${things}`,
    ),
    h(
      'div',
      'joined',
      turner('«', 'First page', 1),
      turner('‹', 'Previous page', page - 1),
      entry,
      turner('›', 'Next page', page + 1),
      turner('»', 'Last page', pages),
    ),
  );
}

/** @param {[name: Child, value: Child | Child[]][]} pairs those with no value are left out */
export function facts(pairs) {
  return h(
    'dl',
    'facts',
    pairs.flatMap(([name, value]) => (value ? [h('dt', {}, name), h('dd', {}, value)] : [])),
  );
}

/** @param {string} colour the name of a colour in theme.css */
export function swatch(colour) {
  return h('i', { class: 'swatch', style: { background: `var(--${colour})` } });
}
