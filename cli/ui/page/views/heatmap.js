// A metric by address and time, with empty address space folded away.
import { addressControls, showBlock, widenAddresses } from '../address_zoom.js';
import { matchCommand } from '../command.js';
import { clamp, h } from '../dom.js';
import { propose } from '../filter_bar.js';
import { bytes, duration, hex, measure, percent } from '../format.js';
import { canvasOf, plotOf } from '../plot.js';
import { findMetric, firstRecorded, summary } from '../recording.js';
import { colour, heatScale } from '../theme.js';
import {
  isWhole,
  nothingInZoom,
  pan,
  partOf,
  rangeInForce,
  timeAt,
  timeAxis,
  timeText,
  zoom,
  zoomControls,
  zoomNotes,
  zoomText,
} from '../time_window.js';
import { body, foot, head, metricPicker, nothingFound, toggle } from '../widgets.js';

/**
 * @typedef {{start: string, lowest: string, highest: string, label: string | null, total: number,
 *   cells: number[]}} HeatRow
 * @typedef {{shift: number, from: number, to: number, column_width: number,
 *   rows: HeatRow[]}} Heatmap
 */

const GUTTER = 280;
const BARE_GUTTER = 132; // where no row has a name
const TOTALS_WIDTH = 64;
const MARGINS = 48;
const COLUMN_PIXELS = 5;
const LEAST_ROW_PIXELS = 6;
const LABEL_PIXELS = 14;
const ROOM_FOR_THE_REST = 114;
const LEAST_FOLD = 64n; // bytes; a smaller gap lies between fields
const SHORT_FOLD_PIXELS = 18;
const FEWEST_ROWS = 64; // so that a cache line opens into its bytes

/** The last address of a row. @param {Heatmap} heatmap @param {HeatRow} row */
function endOf(heatmap, row) {
  return BigInt(row.start) + (1n << BigInt(heatmap.shift)) - 1n;
}

/**
 * @param {CanvasRenderingContext2D} pen @param {Heatmap} heatmap @param {number} width
 * @param {number} rowHeight @param {(value: number) => string} fillOf
 */
function drawCells(pen, heatmap, width, rowHeight, fillOf) {
  const span = heatmap.to - heatmap.from;
  const [track, fold] = [colour('panel'), colour('edge')];
  /** @param {number} column */
  const edge = (column) =>
    Math.min(width, Math.round((width * column * heatmap.column_width) / span));
  const height = rowHeight - (rowHeight > 10 ? 2 : 0);
  heatmap.rows.forEach((row, index) => {
    const top = index * rowHeight + (rowHeight - height) / 2;
    pen.fillStyle = track;
    pen.fillRect(0, top, width, height);
    row.cells.forEach((value, column) => {
      if (!value) return;
      pen.fillStyle = fillOf(value);
      pen.fillRect(edge(column), top, Math.max(1, edge(column + 1) - edge(column)), height);
    });
    const gap = index ? BigInt(row.start) - endOf(heatmap, heatmap.rows[index - 1]) : 0n;
    if (gap <= LEAST_FOLD) return;
    // Sparse samples leave many small gaps, whose lines would hide the cells.
    const length =
      gap > BigInt(heatmap.rows.length) << BigInt(heatmap.shift) ? width : SHORT_FOLD_PIXELS;
    pen.fillStyle = fold;
    for (let x = 0; x < length; x += 6) pen.fillRect(x, index * rowHeight, 3, 1);
  });
}

/** In the margin, an offset into a heap block says less than where the block came from. */
function briefLabel(/** @type {Heatmap} */ { shift }, /** @type {HeatRow} */ { label }) {
  return shift ? label?.replace(/heap block\S* \((from [^)]*)\)/g, '$1') : label;
}

/**
 * Where rows are too thin for a label each, the costliest get one.
 * @param {Heatmap} heatmap @param {number} rowHeight
 */
function labels(heatmap, rowHeight) {
  const { rows } = heatmap;
  /** @type {number[]} */
  const placed = [];
  for (const index of [...rows.keys()].sort(
    (left, right) => rows[right].total - rows[left].total,
  )) {
    if (placed.every((other) => Math.abs(other - index) * rowHeight >= LABEL_PIXELS))
      placed.push(index);
  }
  const style = { '--digits': rows[rows.length - 1].start.length };
  return h(
    'div',
    { class: 'labels', style },
    placed
      .sort((left, right) => left - right)
      .map((index) => {
        const row = rows[index];
        const top = `${Math.max(0, (index + 0.5) * rowHeight - LABEL_PIXELS / 2)}px`;
        return h(
          'div',
          { class: 'place', style: { top }, title: row.label },
          h('code', 'faint', row.start),
          h('span', 'clip', briefLabel(heatmap, row)),
        );
      }),
  );
}

/** @param {Heatmap} heatmap @param {number} rowHeight */
function totals({ rows }, rowHeight) {
  const most = Math.max(...rows.map(({ total }) => total));
  const height = Math.min(10, rowHeight - 1);
  return canvasOf(TOTALS_WIDTH, rows.length * rowHeight, (pen) => {
    pen.fillStyle = colour('bar');
    rows.forEach(({ total }, index) =>
      pen.fillRect(
        6,
        Math.round((index + 0.5) * rowHeight - height / 2),
        ((TOTALS_WIDTH - 6) * total) / most,
        height,
      ),
    );
  });
}

/**
 * The addresses of some rows: as options to zoom by, and as a clause.
 * @param {Heatmap} heatmap @param {string} token @param {number} top @param {number} bottom
 */
function addressesOf(heatmap, token, top, bottom) {
  const [low, high] = [heatmap.rows[top].lowest, heatmap.rows[bottom].highest];
  return low === high
    ? { low, high, text: `${token} == ${low}`, label: low }
    : { low, high, text: `${token} >= ${low} && ${token} <= ${high}`, label: `${low} to ${high}` };
}

/** @param {Heatmap} heatmap @param {{name: string, unit: string}} metric @param {import('../plot.js').Spot} spot */
function describe(heatmap, metric, spot) {
  const row = heatmap.rows[spot.row];
  const time = timeAt(heatmap, spot.x);
  const cell = row.cells[Math.floor((time - heatmap.from) / heatmap.column_width)];
  const all = heatmap.rows.reduce((sum, { total }) => sum + total, 0);
  return [
    row.label,
    heatmap.shift ? `${row.start} to ${hex(endOf(heatmap, row))}` : row.start,
    `${metric.name} at ${timeText(heatmap, time)}: ${measure(metric, cell)}`,
    `whole row: ${measure(metric, row.total)}, ${percent(row.total / all)}`,
  ];
}

/** @type {import('../types.js').View} */
export async function heatmapView({ ask, options, ...view }) {
  const { metric: name = firstRecorded('mem'), physical, low, high, shift } = options;
  const metric = findMetric(name) ?? { name, unit: '' };
  const room = Math.max(500, view.width - TOTALS_WIDTH - MARGINS);
  const height = view.height - ROOM_FOR_THE_REST;
  matchCommand(['--by', `${physical ? 'PA' : 'VA'}_Line,Seconds`, '--metrics', name]);
  /** @type {Heatmap} */
  const heatmap = await ask('heatmap', {
    metric: name,
    physical,
    low,
    high,
    shift,
    ...rangeInForce(),
    rows: clamp(Math.floor(height / LEAST_ROW_PIXELS), FEWEST_ROWS, 256),
    columns: Math.min(512, Math.floor((room - GUTTER) / COLUMN_PIXELS)),
  });
  const controls = zoomControls(heatmap);
  const heading = head(
    'Address map',
    'Double-click a row to open it, drag to select',
    summary.has.paddr &&
      toggle(
        'physical',
        physical ?? '',
        [
          ['', 'Virtual'],
          ['1', 'Physical'],
        ],
        { low: null, high: null },
      ),
    metricPicker(name),
    ...addressControls(),
    controls.element,
  );
  const rows = heatmap.rows.length;
  if (!rows && zoomText()) return [heading, nothingInZoom(`addresses with ${name}`)];
  if (!rows)
    return [
      heading,
      nothingFound(
        `addresses with ${name}`,
        'The overview says which samples have an address, and why others do not.',
      ),
    ];

  const gutter = heatmap.rows.some(({ label }) => label)
    ? Math.min(GUTTER, Math.floor(room * 0.45))
    : BARE_GUTTER;
  const width = room - gutter;
  const token = physical ? 'PADDR' : 'VADDR';
  const rowHeight = clamp(Math.floor(height / rows), LEAST_ROW_PIXELS, 32);
  const most = Math.max(...heatmap.rows.map(({ cells }) => Math.max(...cells)));
  const scale = heatScale(most);
  const plot = plotOf({
    label: 'Addresses over time',
    width,
    rows,
    rowHeight,
    selectsRows: true,
    draw: (pen) => drawCells(pen, heatmap, width, rowHeight, scale.fill),
    describe: (spot) => describe(heatmap, metric, spot),
    onPick({ row }) {
      const chosen = addressesOf(heatmap, token, row, row);
      controls.select({ low: chosen.low, high: chosen.high });
      propose({
        text: chosen.text,
        label: `Address: ${chosen.label} ${heatmap.rows[row].label ?? ''}`.trim(),
      });
    },
    onDrag({ left, right, top, bottom }) {
      const [place, time] = [
        addressesOf(heatmap, token, top, bottom),
        partOf(heatmap, left, right),
      ];
      const timed = left > 0 || right < 1;
      controls.select({
        low: place.low,
        high: place.high,
        ...(timed && { from: time.from, to: time.to }),
      });
      propose({
        text: timed ? `${place.text} ${time.text}` : place.text,
        label: `Address: ${place.label}`,
      });
    },
    onOpen: ({ row }) => showBlock(BigInt(heatmap.rows[row].start), heatmap.shift),
    onZoom: ({ x }, factor) =>
      factor > 1 && isWhole(heatmap) ? widenAddresses() : zoom(heatmap, x, factor),
    onPan: (fraction) => pan(heatmap, fraction),
  });
  const cell = `A cell is ${bytes(2 ** heatmap.shift)} by ${duration(heatmap.column_width)}.`;
  return [
    heading,
    body(
      'heatmap',
      h(
        'div',
        { class: 'picture', style: { '--gutter': `${gutter}px` } },
        timeAxis(heatmap, width),
        labels(heatmap, rowHeight),
        plot,
        totals(heatmap, rowHeight),
      ),
    ),
    foot(
      [
        ...zoomNotes(),
        `${cell} Dashes stand for addresses with no events: a whole line for a wide stretch.`,
      ],
      scale.legend(measure(metric, most)),
    ),
  ];
}
