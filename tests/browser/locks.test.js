// From the waiting function to its source line and the timeline, on a real recording.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { jsonOf, record, reported } from './harness.js';
import { sessionOn } from './session.js';

/** @typedef {import('./harness.js').Analyzer} Analyzer */

const REPORT = 'mobj report global_lock.mobj';
const IN_LOCK_GLOBAL = 'FNAME("lock_global") SOME IN STACK';

/** For each row of the timeline, the share of its width that is drawn as a lock wait. */
function drawnWaits(/** @type {Analyzer} */ { page }) {
  return page.locator('.plot canvas').evaluate((/** @type {HTMLCanvasElement} */ canvas) => {
    const rows = document.querySelectorAll('.labels button').length;
    const swatch = /** @type {Element} */ (document.querySelector('[data-state="lock_wait"] i'));
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    const { data } = pen.getImageData(0, 0, canvas.width, canvas.height);
    const wanted = getComputedStyle(swatch).backgroundColor;
    return Array.from({ length: rows }, (_, row) => {
      const start = 4 * canvas.width * Math.floor(((row + 0.5) * canvas.height) / rows);
      const pixels = Array.from({ length: canvas.width }, (__, x) =>
        data.slice(start + 4 * x, start + 4 * x + 3),
      );
      return pixels.filter((pixel) => `rgb(${pixel.join(', ')})` === wanted).length / canvas.width;
    });
  });
}

describe('the global-lock sample', { skip: record('global_lock', 1.2, '--sync') }, () => {
  const session = sessionOn('global_lock.mobj');

  it('leads from the function to its line and to the staircase', async (t) => {
    const analyzer = await session.open(t);
    const { page } = analyzer;
    await analyzer.tab('Functions');
    await analyzer.press('Sort by sync');
    const functions = await analyzer.numbers();
    assert.deepEqual(
      functions,
      reported(`${REPORT} --by Function --metrics cpu,i.cpu,mem,sync --sort sync --limit 100`),
    );
    assert.match(await analyzer.rows().first().innerText(), /^lock_global\s/);
    assert.match(await analyzer.rows('Callers').innerText(), /^run_worker\s/);

    await analyzer.rows().first().click();
    await analyzer.press('Only stacks containing');
    assert.deepEqual(await analyzer.chips(), ['stack contains lock_global']);
    await page.locator('.detail').getByRole('link', { name: 'Source' }).click();
    const call = analyzer.rows('Source').filter({ hasText: 'pthread_mutex_lock(&global_mutex)' });
    assert.equal(
      Number(await call.locator('[data-metric="i.sync"]').getAttribute('data-value')),
      functions[0].sync,
    );

    await analyzer.tab('Timeline');
    const timeline = jsonOf(`${REPORT} --timeline --and '${IN_LOCK_GLOBAL}'`);
    const legend = page.locator('[data-state="lock_wait"]');
    assert.equal(Number(await legend.getAttribute('data-value')), functions[0].sync);
    const drawn = await drawnWaits(analyzer);
    assert.equal(drawn.length, 4);
    drawn.forEach((share, row) => {
      const waited = timeline.rows[row].total.lock_wait / (timeline.to - timeline.from);
      assert.ok(Math.abs(share - waited) < 0.02, `row ${row} is drawn as ${share}, not ${waited}`);
    });
    const steps = [...drawn].sort((left, right) => left - right);
    assert.ok(
      steps[0] < 0.01 && steps.every((step, at) => !at || step > steps[at - 1]),
      `${steps}`,
    );

    const last = timeline.rows[drawn.indexOf(steps[3])];
    const middle = (last.strip.indexOf('L') + last.strip.lastIndexOf('L')) / 2 / last.strip.length;
    await page.mouse.click(...(await analyzer.spot(middle, (drawn.indexOf(steps[3]) + 0.5) / 4)));
    assert.match(
      await analyzer.rows('Stack').first().innerText(),
      /^lock_global\s+global_lock\.c:\d+/,
    );
    assert.match(await page.locator('.moment .row').innerText(), /lock wait[^]*global_mutex/);
  });

  it('keeps the callers in view above many callees', async (t) => {
    const analyzer = await session.open(t, 'tab=functions&sort=sync');
    await analyzer.page.getByRole('grid', { name: 'Callees' }).evaluate((table) => {
      table.style.height = '5000px';
    });
    const hidden = await analyzer.page
      .locator('[data-keep="Callers body"]')
      .evaluate((list) => list.scrollHeight - list.clientHeight);
    assert.equal(hidden, 0);
  });

  it('drags a time filter, and zooms', async (t) => {
    const analyzer = await session.open(t, 'tab=timeline');
    const ticks = () => analyzer.page.locator('.axis span').allTextContents();
    const whole = await ticks();
    await analyzer.drag([0.2, 0.5], [0.4, 0.5]);
    const clause = await analyzer.clause().inputValue();
    const [, from, to] = (/^during ([\d.]+?)s\.\.([\d.]+)s$/.exec(clause) ?? []).map(Number);
    const { duration } = jsonOf('mobj info global_lock.mobj').experiments[0];
    assert.ok(
      Math.abs((from * 1e9) / duration - 0.2) < 0.02 &&
        Math.abs((to * 1e9) / duration - 0.4) < 0.02,
      clause,
    );
    await analyzer.press('Zoom to selection');
    assert.ok((await ticks()).every((tick) => parseFloat(tick) >= from && parseFloat(tick) <= to));
    await analyzer.press('Reset the zoom');
    assert.deepEqual(await ticks(), whole);

    await analyzer.drag([0.2, 0.5], [0.4, 0.5]);
    await analyzer.press('AND');
    await analyzer.tab('Thread');
    assert.deepEqual(await analyzer.numbers(), reported(`${REPORT} --by Thread --${clause}`));
  });

  it('names the lock, and where it is taken', async (t) => {
    const analyzer = await session.open(t, 'tab=locks');
    assert.deepEqual(
      await analyzer.numbers(),
      reported(`${REPORT} --by Lock --metrics sync,waits,longest,cpu,threads --limit 100`),
    );
    assert.match(await analyzer.rows().first().innerText(), /global_mutex/);
    assert.match(await analyzer.rows('Stacks').first().innerText(), /^lock_global < run_worker /);
    await analyzer.rows('Taken at').first().dblclick();
    const line = analyzer.page.locator('.listing [aria-selected="true"]');
    assert.match(await line.innerText(), /pthread_mutex_lock\(&global_mutex\)/);
  });

  it('draws a flame graph that zooms and filters', async (t) => {
    const analyzer = await session.open(t, 'tab=flame');
    /** @param {string} name */
    const frame = (name) => analyzer.page.getByRole('option', { name, exact: true });
    /** @param {string} name */
    const share = async (name) =>
      Number((await frame(name).boundingBox())?.width) /
      Number((await frame('<Total>').boundingBox())?.width);
    const { nodes, total } = jsonOf(`${REPORT} --calltree --metrics cpu --limit 0`);
    const node = nodes.find((/** @type {any} */ each) => each.name === 'lock_local');
    assert.ok(Math.abs((await share('lock_local')) - node.inclusive.cpu / total.cpu) < 0.01);
    await frame('lock_local').dblclick();
    await analyzer.drawn();
    assert.equal(await share('lock_local'), 1);
    assert.equal(await frame('lock_global').count(), 0);
    await frame('lock_local').click();
    await analyzer.press('SET');
    await analyzer.tab('Functions');
    assert.equal(
      Number(await analyzer.page.locator('.total [data-metric="cpu"]').getAttribute('data-value')),
      node.inclusive.cpu,
    );
  });
});
