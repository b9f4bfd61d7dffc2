// Names from the profiled program stay text.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { recordProgram } from './harness.js';
import { sessionOn } from './session.js';

describe('names like HTML tags', { skip: recordProgram('markup_names') }, () => {
  const session = sessionOn('markup_names.mobj');

  it('show as text in every view', async (t) => {
    const analyzer = await session.open(t);
    const view = analyzer.page.locator('#view');
    for (const [tab, name] of [
      ['Timeline', '<b>thread</b>'],
      ['Address map', '<u>counter'],
      ['Cache line', '<b>thread</b>'],
      ['Two objects', '<b>thread</b>'],
      ['Functions', '<img src=x>'],
      ['Flame graph', '<img src=x>'],
      ['Source', '<i>a comment</i>'],
      ['Disassembly', '<img src=x>'],
      ['Vaddr', '<u>counter'],
      ['Thread', '<b>thread</b>'],
    ]) {
      await analyzer.tab(tab);
      const text = await view.innerText();
      assert.ok(text.includes(name), `${tab} lacks ${name}: ${text}`);
      assert.equal(await view.locator('img, u').count(), 0);
    }
    await analyzer.rows().first().click();
    await analyzer.press('SET');
    assert.match(String(await analyzer.chips()), /^Thread: \d+ <b>thread<\/b>$/);
  });
});
