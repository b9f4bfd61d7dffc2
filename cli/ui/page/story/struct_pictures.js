// A struct as it is and as it could be: its hot fields over cache lines, on one scale.
import { h } from '../dom.js';
import { count, countOf } from '../format.js';
import { bars, block, ends, figure, key, lane } from './parts.js';

/**
 * @typedef {{field: string, size: number, old_offset: number, offset: number}} HotField
 * @typedef {{definition: string, fields: HotField[], size_before: number, size: number,
 *   instances: number, lines_before: number, lines_after: number}} Proposal
 */

const FIELDS = 16;
const MOST_LINES_DRAWN = 32;

/**
 * As many elements of an array as the wider of the two layouts has room for.
 * @param {Proposal} proposal @param {'old_offset' | 'offset'} offset @param {number} lineSize
 */
function byteMap(proposal, offset, lineSize) {
  const size = offset === 'offset' ? proposal.size : proposal.size_before;
  const lines = Math.ceil(Math.max(proposal.size_before, proposal.size) / lineSize);
  const span = lines * lineSize;
  const length = Math.min(proposal.instances, Math.ceil(span / size));
  const fields = proposal.fields.slice(0, FIELDS).map((field) =>
    lane(
      field.field,
      Array.from({ length }, (_, element) =>
        block(
          (element * size + field[offset]) / span,
          field.size / span,
          element ? 'read' : 'write',
          '',
          `${field.field}, at byte ${field[offset]} of element ${element}`,
        ),
      ),
    ),
  );
  const marks = Array.from({ length: lines }, (_, line) => line)
    .slice(0, lines > MOST_LINES_DRAWN ? 0 : lines)
    .map((line) => block(line / lines, 1 / lines, 'line', String(line)));
  return [
    ...fields,
    marks.length > 0 && lane('Cache lines', marks),
    ends('byte 0', String(span - 1)),
    proposal.fields.length > FIELDS &&
      h('p', 'faint', `${count(proposal.fields.length - FIELDS)} more hot fields`),
    length > 1 &&
      key([
        ['write', 'of the first element'],
        ['read', 'of the next ones'],
      ]),
  ];
}

/** @param {Proposal} proposal @param {number} lineSize */
export function beforeAndAfter(proposal, lineSize) {
  const { size_before: was, size, instances, lines_before: before, lines_after: after } = proposal;
  return [
    figure(
      'struct',
      `Before: where the hot fields lie in the struct's ${countOf(was, 'byte')}.`,
      byteMap(proposal, 'old_offset', lineSize),
    ),
    figure(
      'proposal',
      `After: where they would lie in this one, of ${countOf(size, 'byte')}.`,
      byteMap(proposal, 'offset', lineSize),
      h('pre', {}, proposal.definition),
    ),
    after < before &&
      figure(
        'lines',
        `The cache lines that are fetched for the hot fields of ${countOf(instances, 'element')}.`,
        bars(
          [
            ['before', before, 'lock_wait'],
            ['after', after],
          ],
          (lines) => countOf(lines, 'line'),
        ),
      ),
  ];
}

/** @param {import('./parts.js').Finding} finding @param {number} lineSize */
export function betterStruct({ evidence }, lineSize) {
  const { proposed_layout: definition, proposed_fields: fields, size_after: size } = evidence;
  return (
    fields &&
    h(
      'div',
      {},
      beforeAndAfter({ .../** @type {Proposal} */ (evidence), definition, fields, size }, lineSize),
    )
  );
}
