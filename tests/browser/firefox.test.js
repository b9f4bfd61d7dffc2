// The main paths in Firefox, in wide and narrow windows.
import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';
import { Analyzer, launchFirefox, noFirefox, reported, serve, unpack } from './harness.js';
import { checkOverviewAndCompare, openReport, picturesIn, SAMPLES } from './stored.js';

describe('Firefox', { skip: noFirefox }, () => {
  /** @type {import('playwright-core').Browser} */
  let browser;
  /** @type {Analyzer} */
  let analyzer;
  before(async () => {
    browser = await launchFirefox();
    analyzer = new Analyzer(await browser.newPage({ viewport: { width: 1366, height: 720 } }));
  });
  after(() => browser?.close());

  /** @param {import('node:test').TestContext} t @param {string[]} files @param {Record<string, string>} place */
  async function open(t, files, place) {
    const server = await serve(...files);
    t.after(server.stop);
    t.after(() => assert.deepEqual(analyzer.errors, []));
    await analyzer.page.goto(`${server.url}#${new URLSearchParams(place)}`);
    await analyzer.drawn();
    return analyzer.page;
  }

  it('drills, reloads, and shows the main views at each width', async (t) => {
    const files = ['six_counters.mobj', 'wide_struct.mobj'];
    const page = await open(t, files, { tab: 'line' });
    assert.equal(await page.locator('.touch').count(), 6);
    const clause = await analyzer.clause().inputValue();
    await analyzer.press('SET');
    await analyzer.tab('Thread');
    await analyzer.reload();
    assert.deepEqual(
      await analyzer.numbers(),
      reported(`mobj report ${files.join(' ')} --by Thread --and '${clause}'`),
    );
    await analyzer.press('Undo');

    const views = ['addresses', 'line', 'functions', 'flame', 'layout', 'timeline'];
    for (const width of [1280, 800, 640]) {
      await analyzer.resize(width);
      await checkOverviewAndCompare(analyzer);
      for (const tab of views) {
        await page.locator(`#tabs a[href^="#tab=${tab}"]`).dispatchEvent('click');
        await analyzer.drawn();
        assert.equal(await page.locator('#view .state').count(), 0, tab);
        assert.deepEqual(await analyzer.cut('body, .bytes, .plot, .head button'), [], tab);
      }
    }
    await analyzer.drag([0.2, 0.1], [0.4, 0.1]);
    await analyzer.press('SET');
    assert.match(String(await analyzer.chips()), /^Time: /);
  });

  it('shows memory that processes share, and a long listing', async (t) => {
    unpack('shapes');
    const filter = 'FNAME("share") SOME IN STACK && !IS_KERNEL';
    const page = await open(t, ['shapes.mobj'], { tab: 'line', overlay: filter, set: filter });
    assert.equal(await page.locator('.list [aria-selected="true"]').count(), 2);
    await analyzer.press('Clear');
    await analyzer.tab('Source');
    await analyzer.rows('Function').filter({ hasText: 'long_function' }).click();
    await page.locator('.code', { hasText: 'the one hot line' }).waitFor();
    assert.deepEqual(await analyzer.cut('.code'), []);
  });

  it('draws every picture of a finding in a report, from disk', async () => {
    /** @type {Set<string | undefined>} */
    const drawn = new Set();
    for (const [sample, , ...pictures] of SAMPLES) {
      if (pictures.every((picture) => drawn.has(picture))) continue;
      for (const picture of await picturesIn(await openReport(analyzer, `${sample}.mobj`)))
        drawn.add(picture);
      for (const picture of pictures) assert.ok(drawn.has(picture), `${sample} lacks ${picture}`);
    }
  });
});
