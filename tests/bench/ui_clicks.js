// For bench_ui.py: times tab and filter changes in Chromium, from the click to the painted frame.
import { Analyzer, launch, noBrowser, serve } from '../browser/harness.js';

const ROUNDS = Number(process.env.MOBJ_ROUNDS ?? 5);
// Chromium takes both CPUs for a while to start a page and to clear the last one away.
const SETTLING_MILLISECONDS = 1500;
const [file, ...tabs] = process.argv.slice(2);

/** @param {Analyzer} analyzer @param {string} selector @param {string} text */
function timeClick({ page }, selector, text) {
  return page.evaluate(
    async (wanted) => {
      // Polling on each frame would have the browser draw on the CPUs that the server needs.
      const change = () =>
        new Promise((resolve) => {
          const observer = new MutationObserver(() => resolve(observer.disconnect()));
          observer.observe(document, { subtree: true, childList: true, attributes: true });
        });
      const targets = /** @type {NodeListOf<HTMLElement>} */ (
        document.querySelectorAll(wanted.selector)
      );
      const target = /** @type {HTMLElement} */ (
        [...targets].find((each) => each.textContent === wanted.text)
      );
      const started = performance.now();
      target.click();
      while (document.querySelector('[aria-busy="true"]')) await change();
      await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
      const failure = document.querySelector('#view [role="alert"]');
      if (failure) throw new Error(failure.textContent ?? '');
      return (performance.now() - started) / 1000;
    },
    { selector, text },
  );
}

/** Each tab starts with a new server and page, so that nothing is kept from before. @param {Analyzer} analyzer @param {string} tab */
async function timeTab(analyzer, tab) {
  await analyzer.page.waitForTimeout(SETTLING_MILLISECONDS);
  const opening = await timeClick(analyzer, '#tabs a', tab);
  await analyzer.clause().fill('CPUID != 1');
  const filtering = await timeClick(analyzer, '#filter button', 'AND');
  await analyzer.close();
  return [opening, filtering];
}

if (noBrowser) throw new Error(noBrowser);
const browser = await launch();
try {
  for (const tab of tabs) {
    const rounds = [];
    for (let round = 0; round < ROUNDS; round++) {
      const server = await serve(file);
      try {
        const analyzer = await Analyzer.open(browser, `${server.url}#tab=object:Experiment`);
        rounds.push(await timeTab(analyzer, tab));
      } finally {
        await server.stop();
      }
    }
    console.log(JSON.stringify({ tab, rounds }));
  }
} finally {
  await browser.close();
}
