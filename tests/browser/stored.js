// The stored recordings of each kind of finding, and the checks that both browsers make on them.
// samples.sh records them.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { folder, mobj, unpack } from './harness.js';

/** @typedef {import('./harness.js').Analyzer} Analyzer */

/** Each sample's finding, and the pictures that it must have. @type {[string, string, ...string[]][]} */
export const SAMPLES = [
  ['six_counters', 'false-sharing', 'line'],
  ['shared_memory', 'false-sharing', 'line'],
  ['shared_fields', 'false-sharing', 'line', 'struct', 'proposal'],
  ['true_sharing', 'true-sharing', 'line'],
  ['spin_counter', 'spin', 'spinners', 'timeline'],
  ['stall', 'stall', 'timeline'],
  ['slow_holder', 'lock-contention', 'blockers', 'timeline'],
  ['deadlock', 'lock-contention', 'blockers', 'timeline'],
  ['serial_stage', 'serial', 'timeline'],
  ['uneven_loop', 'imbalance', 'load', 'timeline'],
  ['wake_storm', 'wake-storm', 'storm', 'timeline'],
  ['column_walk', 'stride', 'stride', 'footprint'],
  ['scattered_list', 'pointer-chase', 'chain', 'addresses'],
  ['table_lookup', 'random-access', 'addresses', 'footprint'],
  ['wide_struct', 'layout', 'struct', 'proposal', 'lines'],
  ['page_churn', 'page-churn', 'kernel'],
  ['page_churn', 'kernel-lock', 'kernel', 'times'],
  ['shared_descriptor', 'system-call', 'kernel'],
  ['hot_row', 'blocked', 'blockers', 'timeline'],
];

/** What must be whole and within the window, in a story. */
export const STORY_PARTS =
  '.finding, .picture-lane, .picture-flow, .picture-key, .story table, .story svg, .flame, select, .facts';

const stored = fileURLToPath(new URL('samples.tar.xz', import.meta.url));
execFileSync('tar', ['-xJf', stored, '--no-same-owner', '-C', folder]);
unpack('six_counters');

/** Opens the HTML report from disk. @param {Analyzer} analyzer @param {...string} words */
export async function openReport(analyzer, ...words) {
  const html = mobj('diagnose', ...words, '--format', 'html');
  assert.ok(Buffer.byteLength(html) < 2e6);
  const path = join(folder, `${words[0]}.html`);
  writeFileSync(path, html);
  await analyzer.page.goto(pathToFileURL(path).href);
  assert.deepEqual(analyzer.errors, []);
  const report = analyzer.page.locator('#report');
  assert.doesNotMatch(await report.innerText(), /undefined|NaN|null\b|JavaScript/);
  assert.deepEqual(await analyzer.cut(`body, ${STORY_PARTS}`), []);
  return report;
}

/** The names of the pictures that take up room. @param {import('playwright-core').Locator} within */
export function picturesIn(within) {
  return within
    .locator('[data-picture]')
    .evaluateAll((all) =>
      all.filter((each) => each.clientHeight > 20).map((each) => each.dataset.picture),
    );
}

/** With two files open, both of which have findings. @param {Analyzer} analyzer */
export async function checkOverviewAndCompare(analyzer) {
  for (const [tab, pictures] of [
    ['Overview', ['breakdown', 'source', 'table hot']],
    ['Compare', ['table findings', 'table times', 'flame', 'table Function']],
  ]) {
    await analyzer.tab(String(tab));
    const drawn = await picturesIn(analyzer.page.locator('#view'));
    for (const picture of pictures) assert.ok(drawn.includes(picture), `${tab} lacks ${picture}`);
    assert.deepEqual(await analyzer.cut(`body, .body, ${STORY_PARTS}`), [], String(tab));
  }
}
