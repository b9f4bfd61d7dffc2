// Pictures of findings about memory: a shared line, a stride, and scattered loads.
import { h } from '../dom.js';
import { bytes, count, countOf, duration, hex, isFieldName, threadName } from '../format.js';
import { across, bars, block, ends, figure, flow, key, lane } from './parts.js';

/**
 * @typedef {import('./parts.js').Finding} Finding
 * @typedef {{offset: number, size: number | null, field: string | null}} Field
 */

const THREADS = 16;
const STEPS = 4;

/** @param {Field[]} fields @param {number} size of the whole @param {string} colour */
function fieldBlocks(fields, size, colour) {
  return [...new Map(fields.map((field) => [field.offset, field])).values()].map((field) =>
    block(
      field.offset / size,
      Math.min(field.size ?? 1, size - field.offset) / size,
      colour,
      field.field?.replace(/ \(.*/, '').replace(/.*\./, '.'),
      `${field.field}, at byte ${field.offset}`,
    ),
  );
}

/** @param {Finding} finding */
export function sharedLine({ evidence }) {
  /** @type {{thread: number, name: string | null, bytes: string}[]} */
  const threads = evidence.map ?? [];
  /** @type {Field[]} */
  const fields = (evidence.bytes ?? []).filter((/** @type {Field} */ { field }) =>
    isFieldName(field),
  );
  const size = evidence.line_size;
  /** @param {string} map */
  const touches = (map) =>
    [...map.replaceAll(' ', '').matchAll(/W+|r+/g)].map(({ 0: run, index = 0 }) =>
      block(
        index / size,
        run.length / size,
        run[0] === 'W' ? 'write' : 'read',
        run[0].toUpperCase(),
      ),
    );
  return (
    threads.length > 0 &&
    figure(
      'line',
      'One cache line, and who uses which of its bytes. Each write takes all of it away from every other CPU.',
      fields.length > 0 && lane('Field', fieldBlocks(fields, size, 'line')),
      threads
        .slice(0, THREADS)
        .map((row) => lane(threadName(String(row.thread), row.name), touches(row.bytes))),
      ends('byte 0', String(size - 1)),
      threads.length > THREADS &&
        h('p', 'faint', `${count(threads.length - THREADS)} more threads`),
      key([
        ['write', 'W: written'],
        ['read', 'R: only read'],
      ]),
    )
  );
}

/** @param {Finding} finding @param {number} lineSize */
export function strideSteps({ evidence: { stride, used_bytes: used } }, lineSize) {
  if (!stride) return false;
  const fetched = Math.min(stride, Math.ceil(used / lineSize) * lineSize);
  const steps = Array.from({ length: STEPS }, (_, step) =>
    lane(
      `step ${step + 1}: +${bytes(step * stride)}`,
      block(step / STEPS, 0.6 / STEPS, 'read'),
      block(step / STEPS, (0.6 / STEPS) * Math.min(1, used / fetched), 'lock_wait'),
    ),
  );
  return figure(
    'stride',
    `Each step jumps ${bytes(stride)}, and uses ${bytes(used)} of the ${bytes(fetched)} fetched. The gaps are not to scale.`,
    steps,
    ends('lower addresses', 'higher'),
    key([
      ['lock_wait', 'used'],
      ['read', 'fetched for nothing'],
    ]),
  );
}

/** @param {Finding} finding */
export function chain({ evidence: { link, type } }) {
  const node = [type ?? 'a node', link ?? ''];
  return figure(
    'chain',
    'Each load needs the one before it, so the misses cannot overlap.',
    flow(node, 'points far off to', node, 'and so on to', node),
  );
}

/** @param {Finding} finding */
export function sampledAddresses({ addresses = [] }) {
  if (addresses.length < 2) return false;
  const values = addresses.map(([, address]) => BigInt(address));
  const low = values.reduce((least, value) => (value < least ? value : least));
  const span = Math.max(1, ...values.map((value) => Number(value - low)));
  const [from, to] = [addresses[0][0], addresses[addresses.length - 1][0]];
  const dots = addresses.map(([time], index) =>
    h('i', {
      style: {
        left: across(Number(values[index] - low) / span),
        top: across((time - from) / (to - from || 1)),
      },
    }),
  );
  return figure(
    'addresses',
    `Where the first ${countOf(addresses.length, 'sample')} fell in memory, over ${duration(to - from)} from top to bottom.`,
    h('div', 'picture-dots', dots),
    ends(hex(low), `+${bytes(span)}`),
  );
}

/** @param {Finding} finding */
export function footprint({ evidence }) {
  return figure(
    'footprint',
    `The memory that the loop walks${evidence.l2_size ? `: ${count(evidence.footprint / evidence.l2_size)} times what its core's L2 cache holds` : ''}.`,
    bars(
      [
        ['walked', evidence.footprint, 'lock_wait'],
        ['L2 cache', evidence.l2_size],
        ['last cache, shared', evidence.last_cache_size],
      ],
      bytes,
    ),
  );
}
