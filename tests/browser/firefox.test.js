// The main paths in Firefox, in a wide and a narrow window.
import assert from 'node:assert/strict';
import { it } from 'node:test';
import { Analyzer, launchFirefox, noFirefox, reported, serve, unpack } from './harness.js';

it('drills, shows every view and reloads in Firefox', { skip: noFirefox }, async (t) => {
  unpack('six_counters');
  const server = await serve('six_counters.mobj');
  t.after(server.stop);
  const browser = await launchFirefox();
  t.after(() => browser.close());
  const analyzer = await Analyzer.open(browser, `${server.url}#tab=line`);
  const { page } = analyzer;
  assert.equal(await page.locator('.touch').count(), 6);
  const clause = await analyzer.clause().inputValue();
  await analyzer.press('SET');
  await analyzer.tab('Thread');
  await analyzer.reload();
  assert.deepEqual(
    await analyzer.numbers(),
    reported(`mobj report six_counters.mobj --by Thread --and '${clause}'`),
  );
  await analyzer.press('Undo');

  const views = ['Address map', 'Cache line', 'Functions', 'Flame graph', 'Layout', 'Timeline'];
  for (const width of [1280, 800, 640]) {
    await analyzer.resize(width);
    for (const tab of views) {
      await analyzer.tab(tab);
      assert.equal(await page.locator('#view .state').count(), 0, tab);
      assert.ok(await page.evaluate(() => document.body.scrollWidth <= innerWidth), tab);
    }
  }
  await analyzer.drag([0.2, 0.5], [0.4, 0.5]);
  await analyzer.press('SET');
  assert.match(String(await analyzer.chips()), /^Time: /);
  assert.deepEqual(analyzer.errors, []);
});
