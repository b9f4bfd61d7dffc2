// The address map's levels: it opens a row, and zooms out, by way of pages and cache lines.
import { hex } from './format.js';
import { summary } from './recording.js';
import { setOptions, state } from './state.js';
import { button, picker } from './widgets.js';

const PAGE_SHIFT = 12;
const HUGE_PAGE_SHIFT = 21;
const GIBIBYTE_SHIFT = 30;

const lineShift = () => Math.log2(summary.line_size);
const levels = () => [0, lineShift(), PAGE_SHIFT, HUGE_PAGE_SHIFT, GIBIBYTE_SHIFT];

/** Zooms to the aligned 2^shift bytes round an address. @param {bigint} address @param {number} shift */
export function showBlock(address, shift) {
  const size = 1n << BigInt(shift);
  const low = address - (address % size);
  const rows = levels()
    .filter((level) => level < shift && level <= PAGE_SHIFT)
    .at(-1);
  setOptions({ low: hex(low), high: hex(low + size - 1n), shift: rows || null });
}

export function widenAddresses() {
  const { low, high } = state.options;
  if (!low) return;
  const differing = BigInt(low) ^ BigInt(high ?? low);
  const size = BigInt(high ?? low) - BigInt(low) + 1n;
  const next = levels().find(
    (level) => !(differing >> BigInt(level)) && 1n << BigInt(level) > size,
  );
  if (next) showBlock(BigInt(low), next);
  else setOptions({ low: null, high: null, shift: null });
}

export function addressControls() {
  const { low, shift = '' } = state.options;
  return [
    picker('Rows', 'shift', shift, [
      ['', 'finest'],
      [String(lineShift()), 'lines'],
      [String(PAGE_SHIFT), 'pages'],
    ]),
    button('More addresses', widenAddresses, {
      disabled: !low,
      title: 'Zoom out of the addresses',
    }),
  ];
}
