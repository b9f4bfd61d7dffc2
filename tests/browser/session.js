// What the tests of a file share.
import { after, before } from 'node:test';
import { Analyzer, launch, serve } from './harness.js';

/** @type {Promise<import('playwright-core').Browser> | undefined} */
let launched;
after(async () => (await launched)?.close());

/** One Chromium for all the tests of a file. */
export function sharedBrowser() {
  return (launched ??= launch());
}

/** One server for the tests of a suite. @param {...string} words for mobj ui */
export function sessionOn(...words) {
  /** @type {Awaited<ReturnType<typeof serve>>} */
  let server;
  before(async () => {
    server = await serve(...words);
  });
  after(() => server?.stop());
  return {
    /** A page whose console is checked when the test ends. @param {import('node:test').TestContext} test */
    async open(test, fragment = '', url = server.url) {
      const analyzer = await Analyzer.open(
        await sharedBrowser(),
        fragment ? `${url}#${fragment}` : url,
      );
      test.after(() => analyzer.close());
      return analyzer;
    },
  };
}
