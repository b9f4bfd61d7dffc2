// One cache line as bytes by threads, with its fields, reads and writes.
import { h } from './dom.js';
import { anyOf, threadClause } from './filter.js';
import { propose } from './filter_bar.js';
import { isFieldName, measure } from './format.js';
import { tooltipOf } from './overlays.js';
import { summary } from './recording.js';
import { makeSelectable } from './selection.js';
import { swatch } from './widgets.js';

/**
 * @typedef {{address: string, offset: number, size: number, field: string, thread: string | null,
 *   threadName: string, reads: boolean, writes: boolean, cost: number}} Access
 */

const TICK_BYTES = 8;

/** Joins the accesses that are alike in `keyOf`. */
function merged(/** @type {Access[]} */ accesses, /** @type {(access: Access) => string} */ keyOf) {
  /** @type {Map<string, Access>} */
  const groups = new Map();
  for (const access of accesses) {
    const other = groups.get(keyOf(access));
    groups.set(
      keyOf(access),
      !other
        ? access
        : {
            ...other,
            size: Math.max(other.size, access.size),
            cost: other.cost + access.cost,
            reads: other.reads || access.reads,
            writes: other.writes || access.writes,
          },
    );
  }
  return [...groups.values()].sort((left, right) => left.offset - right.offset);
}

/** Parts accesses, given by rising offset, into lanes in which none overlap. */
function lanesOf(/** @type {Access[]} */ accesses) {
  /** @type {Access[][]} */
  const lanes = [];
  for (const access of accesses) {
    const free = lanes.find((lane) =>
      lane.every(({ offset, size }) => offset + size <= access.offset),
    );
    if (free) free.push(access);
    else lanes.push([access]);
  }
  return lanes;
}

/** @param {number} row @param {{offset: number, size: number}} bytes */
function place(row, { offset, size }) {
  return {
    'grid-row': row,
    'grid-column': `${offset + 2} / span ${Math.min(size, summary.line_size - offset)}`,
  };
}

/**
 * A field's box is as wide as its bytes, but its name may run on to the next field.
 * @param {Access} access @param {number} end @param {number} row
 */
function member({ offset, size, field }, end, row) {
  const style = {
    ...place(row, { offset, size: end - offset }),
    '--share': Math.min(1, size / (end - offset)),
  };
  return h(
    'div',
    { class: 'member clip', style, ...tooltipOf(() => [field]) },
    field.replace(/ \(.*/, '').replace(/.*\./, '.'),
  );
}

/** @param {Access} access */
function clauseOf({ address, thread }) {
  return `VADDR == ${address} && ${threadClause(thread)}`;
}

/** @param {Access} access @param {number} row @param {import('./types.js').Metric} metric */
function touch(access, row, metric) {
  const { offset, size, field, threadName, reads, writes, cost } = access;
  const verb = [reads && 'reads', writes && 'writes'].filter(Boolean).join(' and ') || 'touches';
  const describe = () => [
    field || access.address,
    `${threadName} ${verb} bytes ${offset} to ${offset + size - 1}`,
    `${metric.name} ${measure(metric, cost)}`,
  ];
  return h(
    'div',
    {
      class: `touch ${writes ? 'write' : 'read'}`,
      role: 'option',
      'aria-label': describe().join(', '),
      style: place(row, access),
      ...tooltipOf(describe),
    },
    `${reads ? 'R' : ''}${writes ? 'W' : ''}` || '?',
    size >= TICK_BYTES && h('span', {}, ` ${measure(metric, cost)}`),
  );
}

/** @param {Access[]} accesses @param {import('./types.js').Metric} metric */
export function linePicture(accesses, metric) {
  const picture = h('div', {
    class: 'bytes',
    role: 'listbox',
    'aria-label': 'Bytes by threads',
    style: { '--bytes': summary.line_size },
  });
  let row = 1;
  /** @param {string} text @param {string} style */
  const caption = (text, style) =>
    picture.append(
      h('div', { class: `who clip ${style}`, title: text, style: { 'grid-row': row } }, text),
    );

  caption('Byte', 'faint');
  for (let offset = 0; offset < summary.line_size; offset += TICK_BYTES) {
    picture.append(
      h('div', { class: 'tick', style: place(row, { offset, size: TICK_BYTES }) }, String(offset)),
    );
  }
  lanesOf(
    merged(
      accesses.filter(({ field }) => isFieldName(field)),
      ({ offset }) => String(offset),
    ),
  ).forEach((lane, index) => {
    row++;
    if (!index) caption('Field', 'faint');
    picture.append(
      ...lane.map((access, at) => member(access, lane[at + 1]?.offset ?? summary.line_size, row)),
    );
  });

  const touches = merged(accesses, ({ offset, thread }) => `${offset} ${thread}`);
  /** @type {[Access, HTMLElement][]} */
  const drawn = [];
  for (const thread of new Set(touches.map((access) => access.thread))) {
    lanesOf(touches.filter((access) => access.thread === thread)).forEach((lane, index) => {
      row++;
      if (!index) caption(lane[0].threadName, '');
      picture.append(h('div', { class: 'track', style: { 'grid-row': row } }));
      for (const access of lane)
        drawn.push([access, picture.appendChild(touch(access, row, metric))]);
    });
  }
  makeSelectable(
    picture,
    drawn.map(([, element]) => element),
    {
      onSelect(indices) {
        const chosen = indices.map((index) => drawn[index][0]);
        const label = chosen
          .map(({ field, address, threadName }) => `${field || address} in ${threadName}`)
          .join(', ');
        propose(chosen.length ? { text: anyOf(chosen.map(clauseOf)), label } : null);
      },
    },
  );
  return [
    picture,
    h(
      'div',
      'legend under',
      h('span', {}, swatch('read'), 'R: sampled reading'),
      h('span', {}, swatch('write'), 'W: sampled writing'),
    ),
  ];
}
