// What floats over the page: dialogs, the tooltip and short messages.
import { clamp, fill, h, part, setStyle } from './dom.js';

/** @typedef {import('./dom.js').Child} Child */

const TOAST_MILLISECONDS = 5000;
let toastTimer = 0;

/** @param {string} message */
export function toast(message) {
  fill(part('toast'), message);
  window.clearTimeout(toastTimer);
  toastTimer = window.setTimeout(() => fill(part('toast')), TOAST_MILLISECONDS);
}

/**
 * @param {string} title @param {Child[]} content
 * @param {{text: string, run: () => Promise<boolean> | boolean}} [action] false keeps it open
 */
export function openDialog(title, content, action = undefined) {
  const dialog = h('dialog', { 'aria-label': title });
  dialog.addEventListener('close', () => dialog.remove());
  /** @param {Event} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    if (await action?.run()) dialog.close();
  };
  fill(
    dialog,
    h(
      'form',
      { onsubmit },
      h('h1', {}, title),
      content,
      h(
        'div',
        'row',
        h('span', 'spacer'),
        h('button', { type: 'button', onclick: () => dialog.close() }, action ? 'Cancel' : 'Close'),
        action && h('button', 'primary', action.text),
      ),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
}

/** Where the browser refuses, the text is shown to be copied by hand. @param {string} text */
export async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    toast(`Copied: ${text}`);
  } catch {
    openDialog('Copy this', [h('pre', 'copyable', text)]);
  }
}

/** @param {Child[]} lines @param {number} x @param {number} y in the window */
export function showTooltip(lines, x, y) {
  const tooltip = part('tooltip');
  fill(
    tooltip,
    lines.map((line) => line && h('div', {}, line)),
  );
  tooltip.hidden = !lines.length;
  setStyle(tooltip, { left: 0, top: 0 });
  const { width, height } = tooltip.getBoundingClientRect();
  const top = y + 18 + height > window.innerHeight ? y - 10 - height : y + 18;
  setStyle(tooltip, {
    left: `${clamp(x + 14, 0, window.innerWidth - width - 8)}px`,
    top: `${top}px`,
  });
}

export function hideTooltip() {
  part('tooltip').hidden = true;
}

/** Listeners that give an element a tooltip. @param {() => Child[]} describe */
export function tooltipOf(describe) {
  return {
    onpointermove: (/** @type {PointerEvent} */ event) =>
      showTooltip(describe(), event.clientX, event.clientY),
    onpointerleave: hideTooltip,
  };
}
