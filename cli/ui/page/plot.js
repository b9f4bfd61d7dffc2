// A canvas that can be pointed at, dragged over and zoomed, by mouse or keyboard.
import { clamp, h, setStyle } from './dom.js';
import { hideTooltip, showTooltip } from './overlays.js';

/**
 * @typedef {{x: number, row: number}} Spot x is a fraction of the width
 * @typedef {{left: number, right: number, top: number, bottom: number}} Area the rows are inside it
 *
 * @typedef {object} Plot
 * @property {string} label
 * @property {number} width
 * @property {number} rows
 * @property {number} rowHeight
 * @property {boolean} [selectsRows] a drag bounds the rows as well as the time
 * @property {Spot | null} [marked] where the cursor starts
 * @property {(pen: CanvasRenderingContext2D) => void} draw
 * @property {(spot: Spot) => import('./dom.js').Child[]} describe
 * @property {(spot: Spot) => void} onPick
 * @property {(area: Area) => void} onDrag
 * @property {(spot: Spot, factor: number) => void} onZoom a factor below 1 zooms in
 * @property {(fraction: number) => void} onPan
 * @property {(spot: Spot) => void} [onOpen] at a double click or Enter; else those zoom in and pick
 */

const DRAG_PIXELS = 4;
const KEY_STEP = 1 / 100;
const PAN_STEP = 1 / 4;
const WHEEL_PAUSE_MILLISECONDS = 80;

/** @param {number} width @param {number} height @param {(pen: CanvasRenderingContext2D) => void} draw */
export function canvasOf(width, height, draw) {
  const ratio = window.devicePixelRatio;
  const canvas = h('canvas', {
    width: Math.round(width * ratio),
    height: Math.round(height * ratio),
    style: { width: `${width}px`, height: `${height}px` },
  });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  pen.scale(ratio, ratio);
  draw(pen);
  return canvas;
}

/** The marks over a plot, and what the user does with them. */
class Pointer {
  /** @param {Plot} plot @param {HTMLElement} element */
  constructor(plot, element) {
    this.plot = plot;
    this.element = element;
    this.cursor = element.appendChild(h('div', { class: 'cursor', hidden: true }));
    this.selection = element.appendChild(h('div', { class: 'selection', hidden: true }));
    /** @type {Spot} */
    this.spot = { x: 0.5, row: 0 };
    /** @type {Spot | null} where a selection began */
    this.anchor = null;
  }

  /** @param {MouseEvent} event @returns {Spot} */
  spotOf(event) {
    const { left, top } = this.element.getBoundingClientRect();
    return {
      x: clamp((event.clientX - left) / this.plot.width, 0, 1),
      row: clamp(Math.floor((event.clientY - top) / this.plot.rowHeight), 0, this.plot.rows - 1),
    };
  }

  /** @param {Spot} spot */
  moveTo(spot) {
    this.spot = spot;
    this.cursor.hidden = false;
    setStyle(this.cursor, {
      left: `${100 * spot.x}%`,
      top: `${(spot.row + 0.5) * this.plot.rowHeight}px`,
    });
  }

  /** @param {Spot} from @param {Spot} to @returns {Area} */
  select(from, to) {
    const { selectsRows, rows, rowHeight } = this.plot;
    const [left, right] = this.spansTime(from, to)
      ? [Math.min(from.x, to.x), Math.max(from.x, to.x)]
      : [0, 1];
    const top = selectsRows ? Math.min(from.row, to.row) : 0;
    const bottom = selectsRows ? Math.max(from.row, to.row) : rows - 1;
    this.selection.hidden = false;
    setStyle(this.selection, {
      left: `${100 * left}%`,
      width: `${100 * (right - left)}%`,
      top: `${top * rowHeight}px`,
      height: `${(bottom - top + 1) * rowHeight}px`,
    });
    return { left, right, top, bottom };
  }

  /** @param {Spot} spot */
  pick(spot) {
    this.selection.hidden = true;
    this.moveTo(spot);
    this.plot.onPick(spot);
  }

  /** @param {Spot} from @param {Spot} to */
  spansTime(from, to) {
    return Math.abs(to.x - from.x) * this.plot.width >= DRAG_PIXELS;
  }

  /** @param {Spot} from @param {Spot} to */
  isDrag(from, to) {
    return this.spansTime(from, to) || (Boolean(this.plot.selectsRows) && from.row !== to.row);
  }

  /** @param {KeyboardEvent} event @param {number} across @param {number} down */
  onArrow(event, across, down) {
    this.anchor = event.shiftKey ? (this.anchor ?? this.spot) : null;
    const x = this.spot.x + across * KEY_STEP;
    if (!this.anchor && (x < 0 || x > 1)) return this.plot.onPan(across * PAN_STEP);
    this.moveTo({ x: clamp(x, 0, 1), row: clamp(this.spot.row + down, 0, this.plot.rows - 1) });
    this.cursor.scrollIntoView({ block: 'nearest' });
    if (this.anchor && this.isDrag(this.anchor, this.spot)) {
      this.plot.onDrag(this.select(this.anchor, this.spot));
    }
    const { left, top } = this.cursor.getBoundingClientRect();
    return showTooltip(this.plot.describe(this.spot), left, top);
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowLeft: () => this.onArrow(event, -1, 0),
      ArrowRight: () => this.onArrow(event, 1, 0),
      ArrowUp: () => this.onArrow(event, 0, -1),
      ArrowDown: () => this.onArrow(event, 0, 1),
      ' ': () => this.pick(this.spot),
      Enter: () => (this.plot.onOpen ? this.plot.onOpen(this.spot) : this.pick(this.spot)),
      '+': () => this.plot.onZoom(this.spot, 1 / 2),
      '=': () => this.plot.onZoom(this.spot, 1 / 2),
      '-': () => this.plot.onZoom(this.spot, 2),
    };
    if (!(event.key in actions) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    actions[event.key]();
  }
}

/** @param {Pointer} pointer */
function followMouse(pointer) {
  const { element, plot } = pointer;
  /** @type {Spot | null} */
  let pressed = null;
  element.addEventListener('pointerdown', (event) => {
    if (event.button) return;
    pressed = pointer.spotOf(event);
    element.setPointerCapture(event.pointerId);
  });
  element.addEventListener('pointermove', (event) => {
    const spot = pointer.spotOf(event);
    if (pressed && pointer.isDrag(pressed, spot)) pointer.select(pressed, spot);
    showTooltip(plot.describe(spot), event.clientX, event.clientY);
  });
  element.addEventListener('pointerup', (event) => {
    const spot = pointer.spotOf(event);
    if (pressed && pointer.isDrag(pressed, spot)) plot.onDrag(pointer.select(pressed, spot));
    else if (pressed) pointer.pick(spot);
    pressed = null;
  });
  element.addEventListener('pointercancel', () => {
    pressed = null;
  });
  element.addEventListener('dblclick', (event) => {
    if (plot.onOpen) plot.onOpen(pointer.spotOf(event));
    else plot.onZoom(pointer.spotOf(event), 1 / 4);
  });
}

/** A turn of the wheel is many events, and becomes one question. @param {Pointer} pointer */
function followWheel(pointer) {
  const { element, plot } = pointer;
  let [turned, timer] = [0, 0];
  element.addEventListener(
    'wheel',
    (event) => {
      const zooms = event.ctrlKey || event.metaKey;
      if (!zooms && !event.shiftKey && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
      event.preventDefault();
      turned += zooms ? event.deltaY : event.deltaX || event.deltaY;
      window.clearTimeout(timer);
      timer = window.setTimeout(() => {
        if (!element.isConnected) return;
        if (zooms) plot.onZoom(pointer.spotOf(event), 2 ** clamp(turned / 120, -4, 4));
        else plot.onPan(turned / plot.width);
        turned = 0;
      }, WHEEL_PAUSE_MILLISECONDS);
    },
    { passive: false },
  );
}

/** @param {Plot} plot */
export function plotOf(plot) {
  const element = h(
    'div',
    {
      class: 'plot',
      tabindex: 0,
      role: 'application',
      'aria-label': plot.label,
      'data-keep': 'plot',
      onpointerleave: hideTooltip,
      onblur: hideTooltip,
    },
    canvasOf(plot.width, plot.rows * plot.rowHeight, plot.draw),
  );
  const pointer = new Pointer(plot, element);
  if (plot.marked && plot.marked.x >= 0 && plot.marked.x <= 1) pointer.moveTo(plot.marked);
  element.addEventListener('keydown', (event) => pointer.onKey(event));
  followMouse(pointer);
  followWheel(pointer);
  return element;
}
