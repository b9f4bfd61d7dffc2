// Code and data that are awkward to show, on the stored recording of shapes.c.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { jsonOf, unpack } from './harness.js';
import { sessionOn } from './session.js';

/** @typedef {import('./harness.js').Analyzer} Analyzer */

/** @param {Analyzer} analyzer @param {string} list @param {string} hasText */
async function choose(analyzer, list, hasText) {
  await analyzer.rows(list).filter({ hasText }).first().click();
  await analyzer.drawn();
}

describe('awkward shapes', { skip: unpack('shapes') }, () => {
  const session = sessionOn('shapes.mobj');

  it('lays out each unnamed type as itself', async (t) => {
    const analyzer = await session.open(t, 'tab=layout&of=types');
    const fields = [];
    for (const row of await analyzer.rows('Type').filter({ hasText: 'unnamed' }).all()) {
      await row.click();
      await analyzer.drawn();
      fields.push(await analyzer.rows('Fields').last().locator('.name').innerText());
    }
    assert.deepEqual(fields.sort(), ['bolts', 'pears']);
  });

  it('opens a huge struct on its hot fields', async (t) => {
    const analyzer = await session.open(t, 'tab=layout&name=huge');
    assert.match(await analyzer.rows('Fields').nth(1).innerText(), /field_2900/);
    await analyzer.press('All, by offset');
    assert.equal(await analyzer.rows('Fields').count(), 3001);
  });

  it('folds a long listing round its costs, and keeps the chosen line', async (t) => {
    const analyzer = await session.open(t, 'tab=source');
    await choose(analyzer, 'Function', 'long_function');
    assert.ok((await analyzer.rows('Source').count()) < 100);
    await choose(analyzer, 'Source', 'the one hot line');
    const clause = await analyzer.clause().inputValue();
    await analyzer.reload();
    assert.match(await analyzer.text('.listing [aria-selected="true"]'), /the one hot line/);
    assert.equal(await analyzer.clause().inputValue(), clause);
    await analyzer.press('All lines');
    assert.ok((await analyzer.rows('Source').count()) > 1200);
  });

  it("names what a call goes to, and ANDs a caller's stacks", async (t) => {
    const analyzer = await session.open(t, 'tab=functions');
    await choose(analyzer, 'Function', 'count_things');
    await choose(analyzer, 'Callers', 'descend');
    await analyzer.press('AND');
    assert.match(await analyzer.rows().first().innerText(), /^count_things/);
    await analyzer.rows('Callers').first().dblclick();
    await analyzer.drawn();
    await analyzer.page.locator('.detail').getByRole('link', { name: 'Disassembly' }).click();
    await analyzer.page.locator('.code', { hasText: /^call 0x\w+ <count_things>/ }).waitFor();
  });

  it("shows a lock's stack with its inlined frame, lines and links", async (t) => {
    const analyzer = await session.open(t, 'tab=locks');
    await choose(analyzer, 'Lock', 'gate');
    assert.match(await analyzer.rows('Stacks').first().innerText(), /^take_gate < pass_gate </);
    await analyzer.rows('Stack').nth(1).getByRole('link').click();
    assert.match(await analyzer.text('.listing [aria-selected="true"]'), /take_gate\(\);/);
  });

  it('finds frames that are not drawn, folds the callers of a zoom, and keeps both', async (t) => {
    const analyzer = await session.open(t, 'tab=flame');
    const frames = analyzer.page.locator('.flame > div');
    await frames.filter({ hasText: 'count_things' }).dblclick();
    await analyzer.drawn();
    assert.match(await frames.nth(1).innerText(), /^… \d\d callers/);
    assert.equal(await frames.nth(4).innerText(), 'count_things');
    await analyzer.page.getByLabel('Find a function').fill('descend');
    await analyzer.reload();
    const { nodes, total } = jsonOf('mobj report shapes.mobj --calltree --metrics cpu --limit 0');
    const calls = nodes.filter((/** @type {any} */ node) => node.name === 'descend');
    const share = ((100 * calls[0].inclusive.cpu) / total.cpu).toFixed(1);
    assert.match(await analyzer.text('#found'), RegExp(`^${calls.length} frames: .*, ${share}%$`));
    assert.equal(await analyzer.text('.flame [aria-selected="true"]'), 'count_things');
  });

  it('lays the two addresses of a shared line over each other', async (t) => {
    const filter = 'FNAME("share") SOME IN STACK && !IS_KERNEL';
    const analyzer = await session.open(
      t,
      String(new URLSearchParams({ tab: 'line', overlay: filter, set: filter })),
    );
    assert.equal(await analyzer.page.locator('.list [aria-selected="true"]').count(), 2);
    for (const name of ['bytes 0 to 7', 'bytes 8 to 15']) {
      assert.equal(await analyzer.page.getByRole('option', { name }).count(), 1);
    }
  });

  it('cuts no code, field, clause or button from 640 px up', async (t) => {
    const clauses = ['set', 'and', 'and'].map(
      (how, n) => `${how}=KNOWN(TSTAMP) %26%26 TSTAMP > ${n}`,
    );
    const analyzer = await session.open(t, `tab=source&${clauses.join('&')}`);
    await choose(analyzer, 'Function', 'long_function');
    for (const width of [640, 800, 1280]) {
      await analyzer.resize(width);
      for (const tab of ['Source', 'Layout', 'Cache line', 'Address map', 'Timeline']) {
        await analyzer.tab(tab);
        const whole =
          '.code, .layout .name div, .bytes, .plot, .chip, #filter button, .head button';
        assert.deepEqual(await analyzer.cut(whole), [], `${tab} at ${width}`);
      }
    }
  });
});
