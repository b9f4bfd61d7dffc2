// The picture of a cache line, for a machine whose lines hold 128 bytes.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'node:test';
import { fileURLToPath } from 'node:url';
import { folder, mobj, noBrowser } from './harness.js';
import { sessionOn } from './session.js';

const EDITOR = fileURLToPath(new URL('../e2e/other_machine.py', import.meta.url));

writeFileSync(join(folder, 'wide.csv'), 'addr,tid,size,op\n0x1000,1,8,store\n0x1078,2,8,store\n');
mobj('import', 'wide.csv', '-o', 'wide.mobj');
execFileSync('python3', [EDITOR, join(folder, 'wide.mobj'), '128', '16384']);

describe('lines of 128 bytes', { skip: noBrowser }, () => {
  const session = sessionOn('wide.mobj');

  it('are drawn whole', async (t) => {
    const analyzer = await session.open(t);
    await analyzer.tab('Cache line');
    const picture = analyzer.page.getByRole('listbox', { name: 'Bytes by threads' });
    await picture.getByRole('option', { name: 'writes bytes 120 to 127' }).waitFor();
    assert.equal(await picture.getByRole('option').count(), 2);
    assert.equal(await picture.locator('.tick').last().textContent(), '120');
  });
});
