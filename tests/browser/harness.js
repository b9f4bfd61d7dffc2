// Records the sample programs, serves them with mobj ui, and drives the page in headless Chromium.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import playwright, { chromium } from 'playwright-core';

/** @typedef {import('playwright-core').Page} Page */
/** @typedef {import('playwright-core').Browser} Browser */

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const BUILD = resolve(process.env.MOBJ_BUILD ?? join(ROOT, 'build'));
const MOBJ = join(BUILD, 'mobj');

/** The folder that commands run in. It is their home too, so no .er.rc of the user's is read. */
export const folder = mkdtempSync(join(tmpdir(), 'mobj-browser-'));
process.on('exit', () => rmSync(folder, { recursive: true, force: true }));

const inFolder = {
  cwd: folder,
  env: {
    ...process.env,
    HOME: folder,
    SUDO_UID: undefined,
    PATH: BUILD + delimiter + process.env.PATH,
  },
};

/** @param {...string} names */
function onPath(...names) {
  return (process.env.PATH ?? '')
    .split(delimiter)
    .flatMap((place) => names.map((name) => join(place, name)))
    .find((path) => existsSync(path));
}

const executablePath = onPath('chromium', 'chromium-browser');

export function launch() {
  return chromium.launch({
    executablePath,
    chromiumSandbox: process.getuid?.() !== 0,
    args: [
      '--disable-background-networking',
      '--no-proxy-server',
      '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
    ],
  });
}

const firefoxPath = onPath('firefox-esr', 'firefox');

/** A stock Firefox speaks WebDriver BiDi, for which Playwright has no public name yet. */
export function launchFirefox() {
  /** @type {import('playwright-core').BrowserType} */
  const firefox = /** @type {any} */ (playwright)._bidiFirefox;
  return firefox.launch({
    executablePath: firefoxPath,
    env: inFolder.env,
    firefoxUserPrefs: { 'network.proxy.type': 0, 'network.dns.disabled': true },
  });
}

export const noFirefox = !firefoxPath && 'there is no firefox on PATH';

/** A container may deny an ordinary user what Chromium's sandbox needs. */
async function whyNoBrowser() {
  if (!executablePath) return 'there is no chromium on PATH';
  if (process.getuid?.() === 0) return false;
  try {
    await (await launch()).close();
    return false;
  } catch (error) {
    if (/sandbox(ing)? failed|No usable sandbox/i.test(String(error)))
      return 'chromium cannot start its sandbox here';
    throw error;
  }
}

/** The reason to skip every test, or false. */
export const noBrowser = await whyNoBrowser();

/** @param {...string} words */
export function mobj(...words) {
  return execFileSync(MOBJ, words, { ...inFolder, encoding: 'utf8', stdio: 'pipe' });
}

/** Runs a command line as a shell would, for its JSON. @param {string} line */
export function jsonOf(line) {
  return JSON.parse(
    execFileSync('sh', ['-c', `${line} --format json`], {
      ...inFolder,
      encoding: 'utf8',
      stdio: 'pipe',
    }),
  );
}

/** Imports lines of CSV, and returns the experiment's name. @param {string} name @param {string[]} lines */
export function importCsv(name, lines) {
  writeFileSync(join(folder, `${name}.csv`), `${lines.join('\n')}\n`);
  mobj('import', `${name}.csv`, '-o', `${name}.mobj`);
  return `${name}.mobj`;
}

/** Builds tests/programs/NAME.c. @param {string} name @param {...string} more */
function compile(name, ...more) {
  const sources = [join(ROOT, 'tests', 'programs', `${name}.c`), ...more];
  execFileSync('cc', ['-O2', '-g', '-pthread', '-D_GNU_SOURCE', ...sources, '-o', name], inFolder);
}

/**
 * Unpacks tests/browser/NAME.mobj.xz, and returns the reason to skip its tests, or false.
 * @param {string} name
 */
export function unpack(name) {
  const packed = join(ROOT, 'tests', 'browser', `${name}.mobj.xz`);
  execFileSync('sh', ['-c', 'xz -dc "$0" >"$1"', packed, `${name}.mobj`], inFolder);
  return noBrowser;
}

/** @param {string} name @param {string[]} options @param {string[]} command */
function recordInto(name, options, command) {
  if (noBrowser) return noBrowser;
  compile('offered', join(ROOT, 'tests', 'support', 'offers.c'));
  const refusal = execFileSync('./offered', ['clock'], { ...inFolder, encoding: 'utf8' });
  if (refusal) return refusal;
  mobj(
    'record',
    '--source',
    'clock',
    '--force',
    '-o',
    `${name}.mobj`,
    ...options,
    '--',
    ...command,
  );
  return false;
}

/**
 * Records a sample into NAME.mobj, and returns the reason to skip its tests, or false.
 * @param {string} name @param {number} seconds @param {...string} options
 */
export function record(name, seconds, ...options) {
  return recordInto(name, options, [join(BUILD, 'samples', name), '--seconds', String(seconds)]);
}

/** The same for tests/programs/NAME.c. @param {string} name */
export function recordProgram(name) {
  compile(name);
  return recordInto(name, [], [`./${name}`]);
}

/** Starts mobj ui. `stop` checks that it ends cleanly. @param {...string} words */
export async function serve(...words) {
  const server = spawn(MOBJ, ['ui', '--no-open', ...words], inFolder);
  let errors = '';
  server.stderr.on('data', (more) => {
    errors += more;
  });
  const ended = once(server, 'close');
  const [url] = await Promise.race([once(createInterface(server.stdout), 'line'), ended]);
  assert.equal(typeof url, 'string', errors);
  return {
    url: String(url),
    async stop() {
      server.kill('SIGINT');
      assert.deepEqual(await ended, [0, null], errors);
      assert.doesNotMatch(errors, /Sanitizer|runtime error/);
    },
  };
}

/** The page, with the steps that a user takes on it. */
export class Analyzer {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    /** @type {string[]} what the console showed */
    this.errors = [];
    page.setDefaultTimeout(60000);
    page.on('pageerror', (error) => this.errors.push(error.stack ?? error.message));
    page.on('console', (message) => {
      if (['error', 'warning'].includes(message.type())) this.errors.push(message.text());
    });
  }

  /** @param {Browser} browser @param {string} url @param {'light' | 'dark'} [colorScheme] */
  static async open(browser, url, colorScheme = 'light') {
    const context = await browser.newContext({
      viewport: { width: 1366, height: 720 },
      colorScheme,
      permissions:
        browser.browserType() === chromium ? ['clipboard-read', 'clipboard-write'] : undefined,
    });
    const analyzer = new Analyzer(await context.newPage());
    await analyzer.page.goto(url);
    await analyzer.drawn();
    return analyzer;
  }

  drawn() {
    return this.page.waitForFunction(() => !document.querySelector('[aria-busy="true"]'));
  }

  async reload() {
    await this.page.reload();
    await this.drawn();
  }

  /** @param {string} selector */
  text(selector) {
    return this.page.locator(selector).innerText();
  }

  /** Resizes the window, and waits until the view is drawn anew. @param {number} width */
  async resize(width) {
    const old = await this.page.locator('#view h1').elementHandle();
    await this.page.setViewportSize({ width, height: 720 });
    await old?.waitForElementState('hidden');
    await this.drawn();
  }

  /** @param {string} name */
  async tab(name) {
    await this.page.locator('#tabs').getByRole('link', { name, exact: true }).click();
    await this.drawn();
  }

  /** @param {string} name */
  async press(name) {
    await this.page.getByRole('button', { name, exact: true }).click();
    await this.drawn();
  }

  /** @param {...string} keys */
  async keys(...keys) {
    for (const key of keys) {
      await this.page.keyboard.press(key);
      await this.drawn();
    }
  }

  /** The rows of the view's first table, or of the one named. @param {string} [name] */
  rows(name = undefined) {
    return this.page
      .locator('#view')
      .getByRole('grid', { name, exact: true })
      .first()
      .locator('tbody tr');
  }

  /** @returns {Promise<Record<string, string | number | null>[]>} each row's key and metrics */
  numbers() {
    return this.rows().evaluateAll((rows) =>
      rows.map((row) => ({
        key: row.dataset.key ?? null,
        ...Object.fromEntries(
          [...row.querySelectorAll('td')]
            .filter((cell) => cell.dataset.metric)
            .map(({ dataset }) => [dataset.metric, dataset.value ? Number(dataset.value) : null]),
        ),
      })),
    );
  }

  clause() {
    return this.page.getByRole('textbox', { name: 'Clause' });
  }

  chips() {
    return this.page.locator('.chip .clip').allTextContents();
  }

  /** What a button puts on the clipboard. @param {string} name */
  async copied(name) {
    await this.page.evaluate(() => document.getElementById('toast')?.replaceChildren());
    await this.press(name);
    await this.page.getByRole('status').waitFor();
    return this.page.evaluate(() => navigator.clipboard.readText());
  }

  command() {
    return this.copied('Copy as command');
  }

  /** The text of those that reach past the window's sides, or are cut short. @param {string} selector */
  cut(selector) {
    return this.page.locator(selector).evaluateAll((all) =>
      all
        .filter((each) => {
          const { left, right } = each.getBoundingClientRect();
          return left < 0 || right > innerWidth || each.scrollWidth > each.clientWidth + 1;
        })
        .map((each) => each.textContent),
    );
  }

  /** A point of the picture. @param {number} across @param {number} down fractions */
  async spot(across, down) {
    const box = await this.page.locator('.plot').boundingBox();
    assert.ok(box);
    return /** @type {const} */ ([box.x + across * box.width, box.y + down * box.height]);
  }

  /** @param {[number, number]} from @param {[number, number]} to */
  async drag(from, to) {
    await this.page.mouse.move(...(await this.spot(...from)));
    await this.page.mouse.down();
    await this.page.mouse.move(...(await this.spot(...to)));
    await this.page.mouse.up();
  }

  /** Checks that the console showed nothing. */
  async close() {
    await this.page.context().close();
    assert.deepEqual(this.errors, []);
  }
}

/** The rows of a report, in the form of Analyzer.numbers. @param {string} line */
export function reported(line) {
  return jsonOf(line).rows.map((/** @type {any} */ row) => {
    const numbers = { key: row.keys[0], ...row };
    delete numbers.keys;
    delete numbers.labels;
    return numbers;
  });
}
