// The pictures of findings, the HTML report and the comparison, on stored recordings.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, it } from 'node:test';
import { fileURLToPath, pathToFileURL } from 'node:url';
import {
  Analyzer,
  folder,
  jsonOf,
  launch,
  mobj,
  noBrowser,
  recordProgram,
  serve,
  sessionOn,
  unpack,
} from './harness.js';

/** Each sample's finding, and the pictures that it must have. @type {[string, string, ...string[]][]} */
const SAMPLES = [
  ['six_counters', 'false-sharing', 'line'],
  ['spin_counter', 'spin', 'spinners', 'timeline'],
  ['stall', 'stall', 'timeline'],
  ['slow_holder', 'lock-contention', 'blockers', 'timeline'],
  ['serial_stage', 'serial', 'timeline'],
  ['wake_storm', 'wake-storm', 'storm', 'timeline'],
  ['column_walk', 'stride', 'stride', 'footprint'],
  ['scattered_list', 'pointer-chase', 'chain', 'addresses'],
  ['table_lookup', 'random-access', 'addresses', 'footprint'],
  ['wide_struct', 'layout', 'struct', 'proposal'],
  ['page_churn', 'page-churn', 'kernel'],
  ['page_churn', 'kernel-lock', 'kernel', 'times'],
  ['shared_descriptor', 'system-call', 'kernel'],
  ['hot_row', 'blocked', 'blockers', 'timeline'],
];

const stored = fileURLToPath(new URL('samples.tar.xz', import.meta.url));
execFileSync('tar', ['-xJf', stored, '--no-same-owner', '-C', folder]);
unpack('six_counters');

describe('the HTML report', { skip: noBrowser }, () => {
  /** @type {import('playwright-core').Browser} */
  let browser;
  /** @type {Analyzer} */
  let analyzer;
  before(async () => {
    browser = await launch();
    analyzer = new Analyzer(await browser.newPage({ viewport: { width: 640, height: 720 } }));
    analyzer.page.on('request', (request) => {
      if (!request.isNavigationRequest() && !request.url().startsWith('data:'))
        analyzer.errors.push(`it asked for ${request.url()}`);
    });
  });
  after(() => browser?.close());

  /** @param {...string} files */
  async function openReport(...files) {
    const html = mobj('diagnose', ...files, '--format', 'html');
    assert.ok(Buffer.byteLength(html) < 2e6);
    const path = join(folder, `${files[0]}.html`);
    writeFileSync(path, html);
    await analyzer.page.goto(pathToFileURL(path).href);
    assert.deepEqual(analyzer.errors, []);
    const report = analyzer.page.locator('#report');
    assert.doesNotMatch(await report.innerText(), /undefined|NaN|null\b|JavaScript/);
    assert.ok(await analyzer.page.evaluate(() => document.body.scrollWidth <= window.innerWidth));
    return report;
  }

  for (const [sample, kind, ...pictures] of SAMPLES) {
    it(`draws the ${kind} of ${sample}, from disk`, async () => {
      const finding = (await openReport(`${sample}.mobj`))
        .locator(`article[data-kind="${kind}"]`)
        .first();
      for (const picture of [...pictures, 'source'])
        assert.ok(await finding.locator(`[data-picture="${picture}"]`).count(), picture);
    });
  }

  it('draws arrows from the holder of a lock to its waiter', async () => {
    const report = await openReport('slow_holder.mobj');
    const blockers = await report.locator('[data-picture="blockers"]').first().innerText();
    assert.match(blockers, /look_up[^]*journal\.guard[^]*held by[^]*append_entry/);
    assert.ok(await report.locator('.picture-arrows i').count());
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
      findings: [],
    };
    writeFileSync(join(folder, 'runs', 'scale.json'), JSON.stringify(scaling));
    const server = await serve('runs');
    t.after(server.stop);
    const { page } = await session.open(t, '', server.url);
    const speedup = String(await page.getByRole('region', { name: 'Speedup' }).textContent());
    assert.match(speedup, /ideal 4\.00×.*1\.50×.*sharing2\.50×/);
    assert.equal(await page.getByRole('region', { name: 'Findings in runs/cpus4' }).count(), 1);
    assert.equal(await page.getByRole('region', { name: 'Findings in runs/cpus1' }).count(), 0);
  });

  it('show the cache levels of a hardware recording', async (t) => {
    writeFileSync(
      join(folder, 'levels.csv'),
      'VADDR,WEIGHT,MEM_LEVEL\n64,10,LEVEL_L1\n128,90,LEVEL_L3\n',
    );
    mobj('import', 'levels.csv', '-o', 'levels.mobj');
    const server = await serve('levels.mobj');
    t.after(server.stop);
    const { page } = await session.open(t, '', server.url);
    assert.match(
      await page.locator('[data-picture="table levels"]').innerText(),
      /90\.0%\s+90\s+L3/,
    );
  });
});
