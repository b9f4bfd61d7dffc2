// The pictures of findings, the HTML report and the comparison, on stored recordings.
import assert from 'node:assert/strict';
import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, it } from 'node:test';
import { Analyzer, folder, importCsv, jsonOf, noBrowser, recordProgram, serve } from './harness.js';
import { sessionOn, sharedBrowser } from './session.js';
import { checkOverviewAndCompare, openReport as openIn, picturesIn, SAMPLES } from './stored.js';

/** Where the first box of each lane lies, in parts of the lane. @param {import('playwright-core').Locator} within @param {string} picture */
function boxes(within, picture) {
  return within
    .locator(`[data-picture="${picture}"] .picture-lane i:first-child`)
    .evaluateAll((all) =>
      all.map(({ style }) => [style.left, style.width].map((part) => parseFloat(part) / 100)),
    );
}

describe('the HTML report', { skip: noBrowser }, () => {
  /** @type {Analyzer} */
  let analyzer;
  before(async () => {
    const browser = await sharedBrowser();
    analyzer = new Analyzer(await browser.newPage({ viewport: { width: 640, height: 720 } }));
    analyzer.page.on('request', (request) => {
      if (!request.isNavigationRequest() && !request.url().startsWith('data:'))
        analyzer.errors.push(`it asked for ${request.url()}`);
    });
  });

  /** @param {...string} words */
  const openReport = (...words) => openIn(analyzer, ...words);

  /** What else to expect of a sample's finding. @type {Record<string, (finding: import('playwright-core').Locator) => Promise<void>>} */
  const checks = {
    async true_sharing(finding) {
      const [field, ...threads] = await boxes(finding, 'line');
      assert.deepEqual(threads, [field, field]);
    },
    async shared_memory(finding) {
      const [one, other] = (await boxes(finding, 'line')).slice(-2);
      assert.equal(Math.abs(one[0] - other[0]), 8 / 64);
    },
    async shared_fields(finding) {
      /** @param {string} picture */
      const bytes = async (picture) =>
        (await boxes(finding, picture)).slice(0, 2).map(([left]) => 128 * left);
      assert.deepEqual(
        [await bytes('struct'), await bytes('proposal')],
        [
          [0, 8],
          [0, 64],
        ],
      );
    },
    async wide_struct(finding) {
      /** @param {string} picture */
      const elements = (picture) =>
        finding.locator(`[data-picture="${picture}"] i[title^="overdraft"]`).count();
      assert.deepEqual([await elements('struct'), await elements('proposal')], [1, 16]);
    },
    async uneven_loop(finding) {
      assert.match(await finding.locator('mark').first().innerText(), /#pragma omp/);
    },
    async slow_holder(finding) {
      const blockers = await finding.locator('[data-picture="blockers"]').innerText();
      assert.match(blockers, /look_up[^]*journal\.guard[^]*held by[^]*append_entry/);
      assert.ok(await finding.locator('.picture-arrows i').count());
    },
    async deadlock(finding) {
      assert.match(
        await finding.locator('.picture-flow').first().innerText(),
        /held by\s+\d+ worker/,
      );
    },
    async wake_storm(finding) {
      const first = await finding
        .locator('.picture-arrows i')
        .first()
        .evaluate(({ style }) => style.left);
      assert.ok(parseFloat(first) < 20, first);
    },
  };

  for (const [sample, kind, ...pictures] of SAMPLES) {
    it(`draws the ${kind} of ${sample}, from disk`, async () => {
      const finding = (await openReport(`${sample}.mobj`))
        .locator(`article[data-kind="${kind}"]`)
        .first();
      const drawn = await picturesIn(finding);
      for (const picture of [...pictures, 'source']) assert.ok(drawn.includes(picture), picture);
      await checks[sample]?.(finding);
    });
  }

  it('shows neighbouring lines in one piece of source', async () => {
    const places = (await openReport('page_churn.mobj')).locator(
      '[data-picture="source"] figcaption',
    );
    assert.match(String(await places.allInnerTexts()), /page_churn\.c:2\d, 2\d, 2\d/);
  });

  it('says that goroutines wait, and not threads', async () => {
    const blockers = (await openReport('go_mutex.mobj')).locator('[data-picture="blockers"]');
    assert.match(await blockers.locator('.picture-flow').first().innerText(), /^goroutines\s/);
  });

  it('keeps to a range of time, and says so', async () => {
    const report = await openReport('stall.mobj', '--during', '0.55..0.7');
    assert.match(
      await report.innerText(),
      /only the time from 0\.55 s to 0\.7 s[^]*once, for 150 ms/,
    );
    assert.deepEqual(
      await report.locator('[data-picture="timeline"] .picture-ends span').allInnerTexts(),
      ['at 550 ms', '+150 ms'],
    );
  });

  it('draws a load that is out of balance', async () => {
    const report = await openReport('serial_stage.mobj', '--balance', 'Thread');
    assert.match(await report.locator('[data-picture="load"]').innerText(), /an even share/);
  });

  it('keeps names as text', { skip: recordProgram('markup_names') }, async () => {
    copyFileSync(join(folder, 'markup_names.mobj'), join(folder, '<!--<script>.mobj'));
    const report = await openReport('<!--<script>.mobj');
    assert.match(await report.innerText(), /<!--<script>\.mobj[^]*<img src=x>/);
    assert.equal(await report.locator('img, u').count(), 0);
  });
});

describe('several files', { skip: noBrowser }, () => {
  const session = sessionOn('six_counters.mobj', 'column_walk.mobj');

  it('have their findings apart', async (t) => {
    const { page } = await session.open(t);
    for (const file of ['six_counters.mobj', 'column_walk.mobj']) {
      const [{ kind, share }] = jsonOf(`mobj diagnose ${file}`).findings;
      const first = page
        .getByRole('region', { name: `Findings in ${file}` })
        .locator('.finding')
        .first();
      assert.equal(await first.getAttribute('data-kind'), kind);
      assert.equal(await first.locator('.share').innerText(), `${(100 * share).toFixed(1)}%`);
    }
  });

  it('fit the overview and the comparison in windows from 640 px', async (t) => {
    const analyzer = await session.open(t);
    for (const width of [640, 800, 1280]) {
      await analyzer.resize(width);
      await checkOverviewAndCompare(analyzer);
    }
  });

  it('keep to a range of time in the overview and the comparison', async (t) => {
    const server = await serve('stall.mobj', 'slow_holder.mobj', '--during', '0.55..0.7');
    t.after(server.stop);
    const analyzer = await session.open(t, '', server.url);
    const stall = analyzer.page.locator('.finding').first();
    assert.match(await stall.innerText(), /once, for 150 ms/);
    assert.match(await analyzer.command(), /^mobj diagnose .* --during 0\.55s\.\.0\.7s$/);
    await stall.click();
    await analyzer.page.locator('.plot').waitFor();
    assert.deepEqual(await analyzer.chips(), ['Stall: table_lock', 'Time: 0.55 to 0.7 s']);
    await analyzer.tab('Compare');
    assert.match(await analyzer.text('[data-picture="table times"]'), /elapsed time\s+150 ms/);
  });

  it('are shown and compared though their units of mem differ', async (t) => {
    const server = await serve(
      'six_counters.mobj',
      importCsv('cycles', ['VADDR,WEIGHT,TID', '64,10,1']),
    );
    t.after(server.stop);
    const analyzer = await session.open(t, 'tab=compare&metric=mem', server.url);
    assert.match(
      await analyzer.text('.comparison'),
      /mem is in ns before and in cycles after[^]*run after did not record cpu[^]*samples by /,
    );
    await analyzer.tab('Overview');
    assert.match(await analyzer.page.locator('.finding').first().innerText(), /False sharing/);
    for (const tab of await analyzer.page.locator('#tabs a').allTextContents()) {
      assert.deepEqual(
        await analyzer.page.locator('#view [role="alert"]').allTextContents(),
        [],
        tab,
      );
      await analyzer.keys(']');
    }
  });

  it('are compared, either way round', async (t) => {
    const analyzer = await session.open(t, 'tab=compare');
    const { page } = analyzer;
    const findings = () => page.locator('[data-picture="table findings"]').innerText();
    assert.match(await findings(), /new: Stride[^]*gone: False sharing/);
    const [{ labels }] = jsonOf(
      'mobj compare six_counters.mobj column_walk.mobj --by Function --metrics cpu',
    ).rows;
    const top = page.locator('[data-picture="table Function"] td.words').first();
    assert.equal(await top.innerText(), labels[0]);
    const frames = page.locator('.flame > div');
    assert.match(await page.locator('.flame > .more').allInnerTexts().then(String), /main \+/);
    const gone = page.locator('.flame > .less').last();
    const name = await gone.innerText();
    await gone.dblclick();
    await analyzer.drawn();
    assert.equal(await frames.first().innerText(), name);
    await page.getByLabel('Before').selectOption('2');
    await page.getByLabel('After').selectOption('1');
    await analyzer.drawn();
    assert.match(await findings(), /new: False sharing[^]*gone: Stride/);
  });

  it('show the curve that scale left beside them', async (t) => {
    mkdirSync(join(folder, 'runs'));
    copyFileSync(join(folder, 'column_walk.mobj'), join(folder, 'runs', 'cpus1.run1.mobj'));
    copyFileSync(join(folder, 'six_counters.mobj'), join(folder, 'runs', 'cpus4.run1.mobj'));
    const scaling = {
      runs: [
        { cpus: 1, speedup: 1 },
        { cpus: 4, speedup: 1.5 },
      ],
      lost: [{ name: 'sharing', meaning: 'lines move', speedup: 2.5 }],
      file: 'moved/cpus4.run1.mobj',
      findings: [
        { heading: 'False sharing', object: 'array', gain: 0.25, gain_low: 0.2, gain_high: 0.3 },
      ],
    };
    writeFileSync(join(folder, 'runs', 'scale.json'), JSON.stringify(scaling));
    const server = await serve('runs');
    t.after(server.stop);
    const { page } = await session.open(t, '', server.url);
    const speedup = String(await page.getByRole('region', { name: 'Speedup' }).textContent());
    assert.match(speedup, /ideal 4\.00×.*1\.50×.*sharing2\.50×.*20\.0% to 30\.0%/);
    assert.deepEqual(await boxes(page.locator('#view'), 'losses'), [
      [0, 1.5 / 4],
      [0, 2.5 / 4],
    ]);
    assert.deepEqual(await boxes(page.locator('#view'), 'gains'), [[0, 0.25]]);
    assert.equal(await page.getByRole('region', { name: 'Findings in runs/cpus4' }).count(), 1);
    assert.equal(await page.getByRole('region', { name: 'Findings in runs/cpus1' }).count(), 0);
  });
});

describe('one file', { skip: noBrowser }, () => {
  const session = sessionOn('wide_struct.mobj');

  it('has a better layout under the fields', async (t) => {
    const { page } = await session.open(t, 'tab=layout');
    assert.deepEqual(await picturesIn(page.locator('.advice')), ['struct', 'proposal', 'lines']);
  });

  it("takes the kernel's clock page for no lock", async (t) => {
    const server = await serve('spin_counter.mobj');
    t.after(server.stop);
    const locks = await (await session.open(t, 'tab=locks', server.url)).rows().allInnerTexts();
    assert.match(locks[0], /^counter_lock/);
    assert.doesNotMatch(String(locks), /vvar/);
  });

  it('shows the cache levels of a hardware recording, from the nearest', async (t) => {
    const rows = ['64,10,LEVEL_L1', '128,50,LEVEL_L3', '192,40,LEVEL_L3'];
    const server = await serve(importCsv('levels', ['VADDR,WEIGHT,MEM_LEVEL', ...rows]));
    t.after(server.stop);
    const analyzer = await session.open(t, '', server.url);
    assert.match(
      await analyzer.text('[data-picture="table levels"]'),
      /10\.0%\s+10\s+1\s+10\s+L1\s+90\.0%\s+90\s+2\s+45\s+L3/,
    );
  });
});
