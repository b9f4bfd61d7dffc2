// Lets the mouse and the keyboard select among elements, as in a file manager.
import { clamp } from './dom.js';

const PAGE_STEP = 20;
let nextId = 0;

/**
 * @typedef {object} Behaviour
 * @property {(indices: number[]) => void} onSelect
 * @property {(index: number) => void} [onOpen] at a double click, or Enter
 * @property {number} [current] the item to start on; it shows as selected
 * @property {number[]} [chosen] the items that show as selected, where those are more
 * @property {(index: number, key: string) => number | undefined} [move] for arrow keys, where the
 *   items are not one list
 */

/** @param {number} index @param {string} key @param {number} total */
function moveInList(index, key, total) {
  /** @type {Record<string, number>} */
  const steps = {
    ArrowUp: -1,
    ArrowLeft: -1,
    ArrowDown: 1,
    ArrowRight: 1,
    PageUp: -PAGE_STEP,
    PageDown: PAGE_STEP,
    Home: -total,
    End: total,
  };
  return key in steps ? index + steps[key] : undefined;
}

/** @param {HTMLElement} container @param {HTMLElement[]} items @param {Behaviour} behaviour */
export function makeSelectable(container, items, behaviour) {
  const { onSelect, onOpen, move } = behaviour;
  let { current = -1 } = behaviour;
  let anchor = Math.max(current, 0);
  let selected = new Set(behaviour.chosen ?? (current < 0 ? [] : [current]));

  /** @param {number} index @param {Set<number>} next */
  function mark(index, next) {
    items[current]?.classList.remove('current');
    for (const old of selected) items[old].removeAttribute('aria-selected');
    [current, selected] = [index, next];
    for (const chosen of selected) items[chosen].setAttribute('aria-selected', 'true');
    if (!items[current]) return;
    items[current].classList.add('current');
    container.setAttribute('aria-activedescendant', (items[current].id ||= `item${nextId++}`));
  }

  /** @param {number} index @param {'only' | 'toggle' | 'extend' | 'keep'} how */
  function select(index, how) {
    const next = new Set(how === 'toggle' || how === 'keep' ? selected : []);
    if (how === 'only' || how === 'toggle') anchor = index;
    if (how !== 'keep' && !next.delete(index)) {
      for (let at = Math.min(anchor, index); at <= Math.max(anchor, index); at++) next.add(at);
    }
    mark(index, next);
    if (how !== 'keep') onSelect([...next].sort((left, right) => left - right));
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    if (event.target !== container || event.altKey || !items.length) return;
    const inList = moveInList(current, event.key, items.length);
    const target = (current >= 0 ? move?.(current, event.key) : undefined) ?? inList;
    if (target !== undefined) {
      const plain = event.ctrlKey || event.metaKey ? 'keep' : 'only';
      select(clamp(target, 0, items.length - 1), event.shiftKey ? 'extend' : plain);
      items[current].scrollIntoView({ block: 'nearest' });
    } else if (event.key === ' ') {
      select(Math.max(current, 0), 'toggle');
    } else if (event.key === 'Enter' && current >= 0) {
      onOpen?.(current);
    } else if (event.key === 'Escape') {
      mark(current, new Set());
      onSelect([]);
    } else {
      return;
    }
    event.preventDefault();
  }

  /** @param {Event} event */
  const indexOf = (event) =>
    items.findIndex((item) => item.contains(/** @type {Node} */ (event.target)));

  container.tabIndex = 0;
  container.setAttribute('aria-multiselectable', 'true');
  container.addEventListener('keydown', onKey);
  container.addEventListener('mousedown', (event) => {
    if (!event.shiftKey && event.detail < 2) return;
    event.preventDefault(); // or the browser would select text as well
    container.focus({ preventScroll: true });
  });
  container.addEventListener('click', (event) => {
    const plain = event.ctrlKey || event.metaKey ? 'toggle' : 'only';
    if (indexOf(event) >= 0) select(indexOf(event), event.shiftKey ? 'extend' : plain);
  });
  container.addEventListener('dblclick', (event) => {
    if (indexOf(event) >= 0) onOpen?.(indexOf(event));
  });
  mark(current, selected);
}
