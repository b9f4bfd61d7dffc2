// What `mobj scale` measured: the curve, where the rest of the speedup went, and each fix's gain.
import { h } from '../dom.js';
import { countOf, percent } from '../format.js';
import { bars, figure, svg } from './parts.js';
import { titleOf } from './story.js';

/**
 * @typedef {{cpus: number, speedup: number | null, speedup_low: number | null,
 *   speedup_high: number | null}} Width
 * @typedef {{runs: Width[], lost: {name: string, meaning: string, speedup: number}[],
 *   why_no_gain: string | null, experiment: number,
 *   findings: (import('./parts.js').Finding & {gain: number | null, gain_low: number,
 *   gain_high: number})[]}} Scaling
 */

const [WIDTH, HEIGHT, MARGIN] = [480, 220, 40];
const LEAST_LOSS = 0.005;

/** @param {number} factor */
const times = (factor) => `${factor.toFixed(2)}×`;

/** @param {Width[]} widths those that have a speedup */
function curve(widths) {
  const [fewest, most] = [widths[0].cpus, widths[widths.length - 1].cpus];
  const top = Math.max(
    most / fewest,
    ...widths.map((width) => width.speedup_high ?? Number(width.speedup)),
  );
  /** @param {number} cpus */
  const x = (cpus) => MARGIN + ((WIDTH - 3 * MARGIN) * (cpus - fewest)) / (most - fewest || 1);
  /** @param {number | null} speedup */
  const y = (speedup) => HEIGHT - MARGIN - ((HEIGHT - 1.5 * MARGIN) * Number(speedup)) / top;
  /** @param {string} style @param {number[][]} points */
  const line = (style, ...points) => svg('polyline', { class: style, points: points.join(' ') });
  const marks = widths.flatMap(({ cpus, speedup, speedup_low: low, speedup_high: high }) => [
    line('measured', [x(cpus), y(low ?? speedup)], [x(cpus), y(high ?? speedup)]),
    svg('circle', { cx: x(cpus), cy: y(speedup), r: 3.5 }),
    svg(
      'text',
      { x: x(cpus) + 7, y: y(speedup) + (cpus === most ? 4 : 18) },
      times(Number(speedup)),
    ),
    svg('text', { x: x(cpus), y: y(0) + 16, 'text-anchor': 'middle' }, String(cpus)),
  ]);
  return svg(
    'svg',
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: 'img', 'aria-label': 'Speedup by CPUs' },
    line('axis', [x(fewest), y(top)], [x(fewest), y(0)], [x(most), y(0)]),
    line('ideal', [x(fewest), y(1)], [x(most), y(most / fewest)]),
    svg('text', { x: x(most) + 7, y: y(most / fewest) - 8 }, `ideal ${times(most / fewest)}`),
    svg('text', { x: x(most) + 20, y: y(0) + 16 }, 'CPUs'),
    line('measured', ...widths.map(({ cpus, speedup }) => [x(cpus), y(speedup)])),
    ...marks,
  );
}

/** @param {Scaling} scaling */
export function scalingPictures({ runs, lost, why_no_gain: doubt, findings }) {
  const measured = runs.filter(({ speedup }) => speedup !== null);
  const losses = lost
    .filter(({ speedup }) => speedup >= LEAST_LOSS)
    .sort((one, other) => other.speedup - one.speedup);
  const gains = findings.filter(({ gain }) => gain !== null);
  const last = runs[runs.length - 1];
  const [widest, ideal] = [countOf(last.cpus, 'CPU'), last.cpus / runs[0].cpus];
  return h(
    'div',
    'story',
    measured.length > 0 &&
      figure(
        'curve',
        `How much faster it ran than on ${countOf(runs[0].cpus, 'CPU')}, beside the ideal. An upright stroke is the error.`,
        curve(measured),
      ),
    runs
      .filter(({ speedup }) => speedup === null)
      .map(({ cpus }) => h('p', 'faint', `No run on ${countOf(cpus, 'CPU')} finished.`)),
    doubt && h('p', 'unjudged', `No gain can be given. ${doubt}`),
    losses.length > 0 &&
      figure(
        'losses',
        `On ${widest} the ideal speedup is ${times(ideal)}. This is what it reached, and what took the rest.`,
        bars(
          [
            ['reached', last.speedup],
            ...losses.map(
              ({ name, speedup }) =>
                /** @type {[string, number, string]} */ ([`lost: ${name}`, speedup, 'lock_wait']),
            ),
          ],
          times,
          ideal,
        ),
        losses.map(({ name, meaning }) => h('p', 'faint', `${name}: ${meaning}`)),
      ),
    gains.length > 0 &&
      figure(
        'gains',
        `The share of the CPU time that each fix would save, on ${widest}.`,
        gains.flatMap((finding) => [
          h('p', {}, titleOf(finding)),
          ...bars(
            [[`${percent(finding.gain_low)} to ${percent(finding.gain_high)}`, finding.gain]],
            percent,
            1,
          ),
        ]),
      ),
  );
}
