// Light and dark, and the colours that canvases take from theme.css.
import { h } from './dom.js';

const systemIsDark = window.matchMedia('(prefers-color-scheme: dark)');
const root = document.documentElement;

/** @param {() => void} redraw */
export function startTheme(redraw) {
  const followSystem = () => {
    root.dataset.theme = localStorage.getItem('theme') ?? (systemIsDark.matches ? 'dark' : 'light');
  };
  followSystem();
  systemIsDark.addEventListener('change', () => {
    followSystem();
    redraw();
  });
}

export function otherTheme() {
  return root.dataset.theme === 'dark' ? 'light' : 'dark';
}

export function switchTheme() {
  root.dataset.theme = otherTheme();
  localStorage.setItem('theme', root.dataset.theme);
}

/** @param {string} name */
export function colour(name) {
  return getComputedStyle(root).getPropertyValue(`--${name}`).trim();
}

/**
 * Colours for values up to `most`. The scale is a square root, so that one hot cell does not wash
 * out the rest.
 * @param {number} most
 */
export function heatScale(most) {
  const stops = colour('heat').split(' ');
  const channels = stops.map((stop) => [1, 3, 5].map((at) => parseInt(stop.slice(at, at + 2), 16)));
  /** @param {number} value */
  function mix(value) {
    const position = Math.sqrt(value / most) * (stops.length - 1);
    const below = Math.min(Math.floor(position), stops.length - 2);
    return channels[below].map((low, index) =>
      Math.round(low + (channels[below + 1][index] - low) * (position - below)),
    );
  }
  return {
    fill: (/** @type {number} */ value) => `rgb(${mix(value)})`,
    /** Black or white, whichever reads on the fill. @param {number} value */
    ink(value) {
      const [red, green, blue] = mix(value);
      return 0.3 * red + 0.59 * green + 0.11 * blue > 135 ? '#000' : '#fff';
    },
    /** @param {string} top what `most` reads as */
    legend: (top) =>
      h(
        'div',
        'legend faint',
        h('span', {}, 'Square-root scale'),
        h(
          'span',
          {},
          '0',
          h('i', { class: 'ramp', style: { background: `linear-gradient(90deg, ${stops})` } }),
          top,
        ),
      ),
  };
}
