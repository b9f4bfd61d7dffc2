// Ranges of time, zooms and locks, on written events.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { importCsv, noBrowser, reported } from './harness.js';
import { sessionOn } from './session.js';

const THREADS = 100;
const MS = 1e6;

/** Every thread waits from 0.6 to 0.8 s, in two slices. One spins for far longer, on another lock. */
function importStall() {
  const waits = Array.from({ length: THREADS }, (_, thread) =>
    [1, 2].map(
      (slice) =>
        `KIND_WAIT,${10 + thread},${(500 + 100 * slice) * MS},${100 * MS},${100 * slice * MS},0x1000,,0`,
    ),
  );
  const spins = [0, 1000 * MS].map((time) => `KIND_CLOCK,10,${time},,,0x2000,${MS},0`);
  const header = 'kind,tid,tstamp,evt_time,wait_time,vaddr,period,is_spin';
  importCsv('stall', [header, ...waits.flat(), ...spins]);
  importCsv('spin', [
    header,
    'KIND_WAIT,10,0,40000,40000,0x1000,,0',
    `KIND_CLOCK,11,${3500 * MS},,,0x2000,${3500 * MS},1`,
  ]);
  return noBrowser;
}

describe('a stall', { skip: importStall() }, () => {
  const session = sessionOn('stall.mobj');
  /** @param {import('./harness.js').Analyzer} analyzer */
  const waiting = async ({ page }) =>
    Number(await page.locator('[data-state="lock_wait"]').getAttribute('data-value'));

  it('has the same waiting in a range of time as in its zoom', async (t) => {
    const analyzer = await session.open(t, `tab=timeline&from=${610 * MS}&to=${690 * MS}`);
    assert.equal(await waiting(analyzer), THREADS * 80 * MS);
    await analyzer.press('Reset the zoom');
    await analyzer.clause().fill('during 0.61s..0.69s');
    await analyzer.press('SET');
    assert.equal(await waiting(analyzer), THREADS * 80 * MS);
    await analyzer.tab('Locks');
    const [lock] = await analyzer.numbers();
    assert.deepEqual([lock.sync, lock.waits, lock.longest], [THREADS * 80 * MS, THREADS, 80 * MS]);
    assert.deepEqual(reported(await analyzer.command()), [lock]);

    await analyzer.clause().fill('TID < 12 during 590ms..0.62');
    await analyzer.press('AND');
    assert.equal((await analyzer.chips())[1], 'Time: 0.61 to 0.62 s');
    assert.equal((await analyzer.numbers())[0].sync, 2 * 10 * MS);
  });

  it('keeps the clicked stack, the scrolling and Undo', async (t) => {
    const analyzer = await session.open(t, 'tab=timeline');
    const { page } = analyzer;
    const picture = page.locator('.timeline');
    await analyzer.clause().fill('TID > 0 during 0.5s..0.9s');
    await analyzer.press('SET');
    await picture.evaluate((element) => element.scrollTo(0, 300));
    await page.mouse.click(...(await analyzer.spot(0.5, 0.305)));
    const moment = page.locator('.moment .row', { hasText: 'lock wait' });
    const thread = /^[^·]*·/.exec(await moment.innerText())?.[0];
    for (const disturb of [
      () => analyzer.reload(),
      () => analyzer.press('Zoom in'),
      () => analyzer.resize(1300),
      () =>
        analyzer
          .clause()
          .fill('TID > 1')
          .then(() => analyzer.press('AND'))
          .then(() => analyzer.press('Undo')),
      () =>
        analyzer
          .tab('Thread')
          .then(() => page.goBack())
          .then(() => analyzer.drawn()),
    ]) {
      await disturb();
      assert.ok(thread && (await moment.innerText()).startsWith(thread));
      assert.equal(await picture.evaluate((element) => element.scrollTop), 300);
    }
    await analyzer.press('Undo');
    assert.deepEqual(await analyzer.chips(), []);
  });

  it('zooms at a double click low in the timeline', async (t) => {
    const analyzer = await session.open(t, 'tab=timeline');
    const box = await analyzer.page.locator('.timeline').boundingBox();
    assert.ok(box);
    await analyzer.page.mouse.dblclick(box.x + box.width * 0.75, box.y + box.height - 20, {
      delay: 50,
    });
    await analyzer.drawn();
    assert.match(await analyzer.text('.notes'), /Zoomed to/);
  });

  it('blames the zoom for an empty picture, and resets it', async (t) => {
    for (const tab of ['timeline', 'addresses&metric=sync']) {
      const analyzer = await session.open(
        t,
        `tab=${tab}&from=${100 * MS}&to=${200 * MS}&set=IS_WAIT`,
      );
      assert.match(await analyzer.text('.state'), /in this zoom[^]*0\.1 to 0\.2 s/);
      await analyzer.press('Zoom all the way out');
      assert.equal(await analyzer.page.locator('.plot').count(), 1);
    }
  });
});

describe('a short wait beside a long spin', { skip: noBrowser }, () => {
  const session = sessionOn('spin.mobj');

  it('opens on the spin lock', async (t) => {
    const analyzer = await session.open(t, 'tab=locks');
    assert.equal(await analyzer.text('.detail h2'), '0x2000');
  });

  it("links a note's flags to the view that they mean", async (t) => {
    const analyzer = await session.open(t, 'tab=object:Lock&set=IS_SPIN');
    await analyzer.page.getByRole('link', { name: 'the metric cpu' }).click();
    await analyzer.rows().first().waitFor();
    assert.deepEqual(await analyzer.numbers(), [{ key: '0x2000', cpu: 3500 * MS }]);
  });
});
