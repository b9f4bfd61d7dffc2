// Tables, the filter bar and the address map, on imported samples whose numbers are known.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'node:test';
import { folder, importCsv, noBrowser, reported, serve } from './harness.js';
import { sessionOn } from './session.js';

const LINES = 5000;
const BASE = 0xffff888000000000n; // past 2^53, where a JavaScript number would round it

/** Line n has one sample of weight n + 1, in thread 10 + n % 4. */
function importSamples() {
  if (noBrowser) return noBrowser;
  const rows = Array.from({ length: LINES }, (_, line) =>
    [BASE + BigInt(64 * line + 1), line + 1, 10 + (line % 4), line * 1e6].join(','),
  );
  importCsv('made', ['VADDR,WEIGHT,TID,TSTAMP', ...rows]);
  writeFileSync(join(folder, 'own.rc'), 'mobj_define Pair TID/2\n');

  return false;
}

/** @param {number} line */
const addressOf = (line) => `0x${(BASE + BigInt(64 * line + 1)).toString(16)}`;

describe('imported samples', { skip: importSamples() }, () => {
  const session = sessionOn('made.mobj', '--rc', 'own.rc');

  /** @param {import('node:test').TestContext} t @param {string} name @param {string[]} lines */
  async function openCsv(t, name, lines, fragment = '') {
    const server = await serve(importCsv(name, lines));
    t.after(server.stop);
    return session.open(t, fragment, server.url);
  }

  it('gives no clean bill on too few samples', async (t) => {
    const { page } = await openCsv(t, 'few', ['VADDR', '4096']);
    assert.match(
      await page.getByRole('region', { name: 'Findings' }).innerText(),
      /Too few samples to tell/,
    );
  });

  it('pages, sorts and charts', async (t) => {
    const analyzer = await session.open(t, 'tab=object:Vaddr');
    const top = async () => (await analyzer.numbers())[0];
    assert.deepEqual(await top(), {
      key: addressOf(LINES - 1),
      mem: LINES,
      samples: 1,
      threads: 1,
    });
    await analyzer.press('Next page');
    assert.equal((await top()).mem, LINES - 100);
    await analyzer.press('Last page');
    assert.equal((await top()).mem, 100);
    await analyzer.press('Sort by name');
    assert.equal((await top()).key, addressOf(0));
    await analyzer.press('Sort by name');
    assert.equal((await top()).key, addressOf(LINES - 1));
    assert.deepEqual(reported(await analyzer.command()), await analyzer.numbers());

    await analyzer.press('Chart');
    await analyzer.page.getByRole('listbox').getByRole('option').nth(3).click();
    assert.equal(await analyzer.clause().inputValue(), `Vaddr == ${addressOf(LINES - 4)}`);
  });

  it('keeps its state in the URL, and removes clauses one by one', async (t) => {
    const analyzer = await session.open(t, 'tab=object:Thread');
    const { page } = analyzer;
    const keys = async () => (await analyzer.numbers()).map(({ key }) => key);
    await analyzer.rows().nth(0).click();
    await analyzer
      .rows()
      .nth(2)
      .click({ modifiers: ['Control'] });
    assert.equal(await analyzer.clause().inputValue(), 'Thread IN (13,11)');
    await analyzer.press('SET');
    await analyzer.clause().fill('TID < 13');
    await analyzer.press('AND');
    assert.deepEqual(await keys(), ['11']);

    await page.reload();
    await analyzer.drawn();
    assert.deepEqual(await analyzer.chips(), ['Thread: 13, 11', 'TID < 13']);
    await analyzer.press('Remove Thread: 13, 11');
    assert.deepEqual(await keys(), ['12', '11', '10']);
    await page.goBack();
    await analyzer.drawn();
    assert.deepEqual(await keys(), ['11']);
  });

  it('works from the keyboard', async (t) => {
    const analyzer = await session.open(t, 'tab=object:Thread');
    await analyzer.keys('v', 'ArrowDown', 'ArrowDown', 'Shift+ArrowDown', 's');
    assert.deepEqual(await analyzer.chips(), ['Thread: 12, 11']);
    await analyzer.keys('End', 'Enter');
    assert.deepEqual(
      (await analyzer.numbers()).map(({ key }) => key),
      ['11'],
    );
    await analyzer.keys('u', 'u');
    assert.equal(await analyzer.rows().count(), 4);
    await analyzer.keys('[');
    assert.equal(await analyzer.page.locator('#view h1').innerText(), 'Field');
  });

  it('defines an object, showing mistakes as they are typed', async (t) => {
    const analyzer = await session.open(t);
    const dialog = analyzer.page.getByRole('dialog');
    await analyzer.press('New object…');
    await dialog.getByLabel('Name').fill('Bank');
    await dialog.getByLabel('Expression').fill('(VADR & 0xc0) >> 6');
    assert.match(await dialog.getByRole('alert').innerText(), /VADDR[^]*\^/);
    await dialog.getByLabel('Expression').fill('(VADDR & 0xc0) >> 6');
    await dialog.getByRole('alert').waitFor({ state: 'hidden' });
    await dialog.getByRole('button', { name: 'Define' }).click();
    await dialog.waitFor({ state: 'detached' });
    await analyzer.drawn();
    const numbers = await analyzer.numbers();
    assert.deepEqual(
      numbers.map(({ samples }) => samples),
      [1250, 1250, 1250, 1250],
    );
    assert.deepEqual(reported(await analyzer.command()), numbers);
    writeFileSync(join(folder, 'copied.rc'), await analyzer.copied('Copy rc line'));
    assert.deepEqual(reported('mobj report made.mobj --rc copied.rc --by Bank'), numbers);
  });

  it('defines for every tab, copies what an object needs, and removes it', async (t) => {
    const analyzer = await session.open(t, 'tab=object:Pair');
    const other = await analyzer.page.context().newPage();
    const dialog = analyzer.page.getByRole('dialog');
    /** @param {string} name @param {string} expression */
    async function define(name, expression) {
      await analyzer.press('New object…');
      await dialog.getByLabel('Name').fill('tid');
      assert.match(await dialog.getByRole('alert').innerText(), /TID is a token/);
      await dialog.getByLabel('Name').fill(name);
      await dialog.getByLabel('Expression').fill(expression);
      await dialog.getByRole('button', { name: 'Define' }).click();
      await dialog.waitFor({ state: 'detached' });
      await analyzer.drawn();
    }
    await define('Side', 'Pair & 1');
    await other.goto(analyzer.page.url());
    await other.locator('.head code', { hasText: 'Pair & 1' }).waitFor();
    await define('Side', 'Pair + 100');
    await other.locator('[data-key="105"]').waitFor();
    await other.close();

    await define('Far', 'Side * 2');
    writeFileSync(join(folder, 'far.rc'), await analyzer.copied('Copy rc line'));
    const numbers = await analyzer.numbers();
    assert.deepEqual(reported('mobj report made.mobj --rc far.rc --by Far'), numbers);
    assert.deepEqual(reported(`cd / && ${await analyzer.command()}`), numbers);

    await analyzer.tab('Side');
    await analyzer.press('Remove object');
    await analyzer.page.getByText('Far uses Side; remove it first').waitFor();
    await analyzer.tab('Far');
    await analyzer.press('Remove object');
    await analyzer.page
      .getByRole('link', { name: 'Far', exact: true })
      .waitFor({ state: 'detached' });
    await analyzer.tab('Side');
    await analyzer.press('Remove object');
    await analyzer.page.locator('.head code', { hasText: 'Pair & 1' }).waitFor();
    assert.doesNotMatch(await analyzer.command(), /Far|Pair \+ 100/);
  });

  it('picks another address to OR after an AND', async (t) => {
    const analyzer = await session.open(t, 'tab=object:Vaddr');
    await analyzer.rows().first().dblclick();
    await analyzer.drawn();
    assert.equal(await analyzer.rows().count(), 1);
    await analyzer.press('Pick another');
    await analyzer.rows().nth(2).click();
    await analyzer.press('OR');
    assert.deepEqual(
      (await analyzer.numbers()).map(({ key }) => key),
      [addressOf(LINES - 1), addressOf(LINES - 3)],
    );
  });

  it('selects the cache line that it opens on, and calls it by its address', async (t) => {
    const analyzer = await session.open(t, 'tab=line');
    const start = `0x${(BASE + BigInt(64 * (LINES - 1))).toString(16)}`;
    await analyzer.press('SET');
    assert.deepEqual(await analyzer.chips(), [`line at ${start}`]);
    await analyzer.tab('VA_Line');
    const [{ key }] = await analyzer.numbers();
    assert.match(await analyzer.rows().innerText(), RegExp(`^${start}\\s+\\[kernel\\]`));
    await analyzer.rows().click();
    assert.match(await analyzer.clause().inputValue(), RegExp(`^VADDR IN \\(${start}\\.\\.`));
    assert.ok(!(await analyzer.text('body')).includes(String(key)));
  });

  it('selects addresses by a vertical drag, and shows pages when asked', async (t) => {
    const low = addressOf(0);
    const analyzer = await session.open(t, `tab=addresses&low=${low}&high=${addressOf(9)}`);
    await analyzer.drag([0.5, 0.05], [0.5, 0.25]);
    assert.equal(
      await analyzer.clause().inputValue(),
      `VADDR >= ${low} && VADDR <= ${addressOf(2)}`,
    );
    await analyzer.page.getByLabel('Rows').selectOption('pages');
    await analyzer.drawn();
    assert.match(await analyzer.text('.notes'), /Zoomed to 0x[^]*A cell is 4 KiB/);
  });

  it('chooses tabs and metrics', async (t) => {
    const analyzer = await session.open(t);
    await analyzer.tab('Pair');
    await analyzer.press('Metrics…');
    assert.ok(await analyzer.page.getByLabel('sync', { exact: true }).isDisabled());
    await analyzer.page.getByLabel('threads', { exact: true }).check();
    await analyzer.press('Apply');
    assert.deepEqual(
      (await analyzer.numbers()).map(({ threads }) => threads),
      [2, 2],
    );
    await analyzer.press('Tabs…');
    await analyzer.page.getByLabel('Vpage_4K', { exact: true }).check();
    await analyzer.press('Apply');
    await analyzer.tab('Vpage_4K');
    assert.equal(await analyzer.rows().count(), Math.ceil(LINES / 64));
  });

  it('zooms the address map down to bytes', async (t) => {
    const analyzer = await session.open(t, 'tab=addresses');
    const { page } = analyzer;
    assert.match(await page.locator('.notes').innerText(), /A cell is 4 KiB/);
    await page.mouse.dblclick(...(await analyzer.spot(0.5, 0.001)));
    await analyzer.drawn();
    assert.match(await page.locator('.notes').innerText(), /A cell is 64 bytes/);
    await page.mouse.click(...(await analyzer.spot(0.5, 0.999)));
    assert.equal(await analyzer.clause().inputValue(), `VADDR == ${addressOf(63)}`);
    await analyzer.keys('Enter');
    assert.match(await page.locator('.notes').innerText(), /A cell is 1 byte/);
    await analyzer.press('More addresses');
    assert.match(await page.locator('.notes').innerText(), /A cell is 64 bytes/);
    await analyzer.drag([0, 0.001], [0.5, 0.5 - 0.001]);
    await analyzer.press('SET');
    await analyzer.tab('Vaddr');
    assert.equal(await analyzer.rows().count(), 32);
  });

  it("lays a finding's lines over each other only under its filter", async (t) => {
    const filter = 'WEIGHT <= 5';
    const analyzer = await session.open(
      t,
      String(new URLSearchParams({ tab: 'line', overlay: filter, set: filter })),
    );
    const selected = analyzer.page.locator('.list [aria-selected="true"]');
    assert.equal(await selected.count(), 5);
    assert.equal(await analyzer.rows('Accesses').count(), 5);
    await analyzer.press('Clear');
    assert.equal(await selected.count(), 1);
    assert.equal(await analyzer.rows('Accesses').count(), 1);
  });

  it('draws every access to a line, though its table is cut', async (t) => {
    const rows = Array.from(
      { length: 300 },
      (_, n) => `${4096 + (n % 60)},${10 + Math.floor(n / 60)}`,
    );
    const analyzer = await openCsv(t, 'line', ['VADDR,TID', ...rows], 'tab=line');
    assert.equal(await analyzer.page.locator('.touch').count(), 300);
    assert.equal(await analyzer.rows('Accesses').count(), 200);
    assert.equal(
      await analyzer.page.locator('.detail .notes').innerText(),
      'The table has the costliest 200 of 300 accesses.',
    );
  });

  it('leaves a slow question behind when the user moves on', async (t) => {
    const analyzer = await session.open(t, 'tab=object:Pair');
    const { page } = analyzer;
    await page.route('**/api/findings?*', () => {}); // never answered
    await Promise.all([
      page.waitForRequest('**/api/findings?*'),
      page.getByRole('link', { name: 'Overview' }).click(),
    ]);
    await analyzer.tab('Thread');
    assert.equal(await analyzer.rows().count(), 4);
  });

  it('says why a view is empty, and refuses a bad clause', async (t) => {
    const analyzer = await session.open(t, 'tab=locks');
    const { page } = analyzer;
    assert.match(await page.locator('.state').innerText(), /Lock waits were not recorded/);
    await analyzer.clause().fill('TID ==');
    await analyzer.press('SET');
    assert.match(await page.locator('#filter').getByRole('alert').innerText(), /\^/);
    assert.deepEqual(await analyzer.chips(), []);
    await analyzer.clause().fill('TID == 1');
    await analyzer.press('SET');
    await analyzer.tab('Overview');
    for (const tab of await page.locator('#tabs a').allTextContents()) {
      assert.deepEqual(await page.locator('#view [role="alert"]').allTextContents(), [], tab);
      await analyzer.keys(']');
    }
    await analyzer.tab('Vaddr');
    assert.match(await page.locator('.state').innerText(), /The filter keeps no events/);
    await analyzer.press('Clear the filter');
    assert.equal(await analyzer.rows().count(), 100);
  });

  it('starts with the filter given, and says when the server is gone', async (t) => {
    const server = await serve('made.mobj', '--and', 'TID == 12');
    t.after(server.stop);
    const analyzer = await session.open(t, '', server.url);
    assert.deepEqual(await analyzer.chips(), ['TID == 12']);
    await server.stop();
    await analyzer.tab('Thread');
    assert.match(
      await analyzer.page.locator('#view').getByRole('alert').innerText(),
      /does not answer/,
    );
    assert.match(String(analyzer.errors.splice(0)), /^Failed to load resource/);
  });
});
