// The drill from the hottest cache line to its threads, on a real recording of false sharing.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { jsonOf, record, reported, unpack } from './harness.js';
import { sessionOn } from './session.js';

const REPORT = 'mobj report false_sharing.mobj --limit 100';

/** @param {string} token @param {unknown} key of a line */
function lineClause(token, key) {
  const start = 64n * BigInt(String(key));
  return `${token} IN (0x${start.toString(16)}..0x${(start + 63n).toString(16)})`;
}

describe('the false-sharing sample', { skip: record('false_sharing', 1.2) }, () => {
  const session = sessionOn('false_sharing.mobj');

  it('drills from the hot line to six addresses and their threads', async (t) => {
    const analyzer = await session.open(t);
    /** @type {string[]} */
    const filter = [];
    /** Opens a tab, and checks it against `mobj report`. @param {string} object */
    async function look(object) {
      await analyzer.tab(object);
      const numbers = await analyzer.numbers();
      assert.deepEqual(numbers, reported(`${REPORT} --by ${object} ${filter.join(' ')}`));
      return numbers;
    }
    /** @param {string} how @param {string} clause */
    async function apply(how, clause) {
      assert.equal(await analyzer.clause().inputValue(), clause);
      await analyzer.press(how);
      filter.push(`--${how.toLowerCase()} '${clause}'`);
    }

    const first = jsonOf('mobj info false_sharing.mobj').with_paddr ? 'PA_Line' : 'VA_Line';
    const [hot] = await look(first);
    await analyzer.rows().first().click();
    await apply('SET', lineClause(`${first[0]}ADDR`, hot.key));

    const lines = await look('VA_Line');
    assert.equal(lines.length, 1);
    await analyzer.rows().first().click();
    await apply('AND', lineClause('VADDR', lines[0].key));

    const addresses = await look('Vaddr');
    assert.equal(addresses.length, 6);
    const labels = await analyzer.rows().locator('td:nth-child(2)').allTextContents();
    assert.deepEqual(
      labels.sort(),
      [0, 1, 2, 3, 4, 5].map((index) => `array[${index}]`),
    );
    const threads = await look('Thread');
    assert.equal(threads.length, 6);
    const seconds = await look('Seconds');
    assert.ok(seconds.length > 0);
    seconds.forEach(({ key }, index) => assert.equal(Number(key), Number(seconds[0].key) + index));
    assert.ok((await look('Core')).length >= 1);

    await look('Vaddr');
    await analyzer.rows().first().click();
    await apply('AND', `Vaddr == ${addresses[0].key}`);
    assert.equal((await look('Thread')).length, 1);
    await analyzer.clause().fill(`VADDR == ${addresses[1].key}`);
    await apply('OR', `VADDR == ${addresses[1].key}`);
    const widened = await look('Thread');
    assert.equal(widened.length, 2);
    assert.deepEqual(reported(await analyzer.command()), widened);

    await analyzer.press('Undo');
    await analyzer.press('Undo');
    assert.deepEqual(await analyzer.numbers(), threads);
    await analyzer.press('Redo');
    await analyzer.press('Redo');
    assert.deepEqual(await analyzer.numbers(), widened);
  });

  it('draws the line as bytes by threads', async (t) => {
    const analyzer = await session.open(t, 'tab=line');
    const picture = analyzer.page.getByRole('listbox', { name: 'Bytes by threads' });
    assert.deepEqual(
      await picture.locator('.member').allTextContents(),
      [0, 1, 2, 3, 4, 5].map((index) => `array[${index}]`),
    );
    const touches = await picture
      .getByRole('option')
      .evaluateAll((all) => all.map((each) => each.ariaLabel));
    assert.equal(touches.length, 6);
    touches.forEach((touch, index) =>
      assert.match(
        String(touch),
        RegExp(`worker${index} .* bytes ${8 * index} to ${8 * index + 7},`),
      ),
    );
    assert.match(
      await analyzer.rows('Accesses').first().innerText(),
      /^0–7\s+array\[0\]\s[^]*count_in_array · false_sharing\.c:\d+/,
    );
    await picture.getByRole('option').nth(2).click();
    await analyzer.press('SET');
    await analyzer.tab('Thread');
    assert.deepEqual(await analyzer.rows().locator('td:nth-child(2)').allTextContents(), [
      'worker2',
    ]);
  });

  it('crosses threads with CPUs as the report does', async (t) => {
    const analyzer = await session.open(t, 'tab=matrix');
    const cells = await analyzer.page
      .locator('.matrix td')
      .evaluateAll((all) => all.map((cell) => Number(cell.dataset.value)));
    const { rows } = jsonOf(await analyzer.command());
    assert.ok(rows.length >= 6);
    assert.deepEqual(
      cells.filter(Boolean).sort(),
      rows.map((/** @type {any} */ row) => row.cpu).sort(),
    );
  });

  it('annotates the source and the code, and lays out the array', async (t) => {
    const analyzer = await session.open(t, 'tab=source');
    const { page } = analyzer;
    assert.match(await page.locator('[data-reveal]').innerText(), /array\[index\]\+\+|i < BATCH/);
    await analyzer.tab('Disassembly');
    const code = jsonOf(await analyzer.command()).parts.flatMap(
      (/** @type {any} */ part) => part.lines,
    );
    assert.deepEqual(
      await page.locator('.listing .code').allTextContents(),
      code.map((/** @type {any} */ { text, target }) => (target ? `${text} <${target}>` : text)),
    );
    await analyzer.tab('Layout');
    assert.match(await page.locator('.detail h2').innerText(), /^array 48 bytes/);
  });

  it('shows every tab in both themes with no error', async (t) => {
    const analyzer = await session.open(t);
    const { page } = analyzer;
    const tabs = await page.locator('#tabs a').allTextContents();
    assert.ok(tabs.length > 15);
    const backgrounds = new Set();
    for (let theme = 0; theme < 2; theme++) {
      for (const tab of tabs) {
        assert.equal(await page.locator('#view h1').innerText(), tab);
        assert.deepEqual(await page.locator('#view [role="alert"]').allTextContents(), []);
        await analyzer.keys(']');
      }
      backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
      await analyzer.keys('d');
    }
    assert.equal(backgrounds.size, 2);
  });
});

// A stored recording, since a busy machine may never run the threads side by side.
describe('the findings of false sharing', { skip: unpack('six_counters') }, () => {
  const session = sessionOn('six_counters.mobj');

  it('opens the evidence of each finding, under its filter', async (t) => {
    const { findings } = jsonOf('mobj diagnose six_counters.mobj');
    assert.equal(findings[0].kind, 'false-sharing');
    const analyzer = await session.open(t);
    const links = analyzer.page.locator('.finding');
    assert.equal(await links.count(), findings.length);
    assert.match(
      await analyzer.page.locator('#view').innerText(),
      /waits for work:\s[^]*memory \d/,
    );
    for (const [index, { kind, filter, summary }] of findings.slice(0, 4).entries()) {
      assert.ok((await links.nth(index).innerText()).includes(summary.replaceAll('`', '')));
      await links.nth(index).click();
      await links.first().waitFor({ state: 'detached' });
      await analyzer.drawn();
      assert.equal(await analyzer.page.locator('.chip').getAttribute('title'), filter);
      assert.equal(await analyzer.page.locator('#view .state').count(), 0);
      if (kind === 'false-sharing') assert.equal(await analyzer.page.locator('.touch').count(), 6);
      await analyzer.tab('Overview');
    }
  });
});
