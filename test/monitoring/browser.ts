import { chromium, type Browser, type BrowserContextOptions } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { findProgram } from '../support/programs.js';

export const executablePath = findProgram('chromium');

const QUIET = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

/** One Chromium for a suite. A page's test fails if it throws, or asks another origin for anything. */
export function useBrowser() {
  let browser: Browser;
  beforeAll(async () => void (browser = await chromium.launch({ executablePath, args: QUIET })));
  afterAll(() => browser.close());

  return async (url: string, options?: BrowserContextOptions) => {
    const context = await browser.newContext({
      viewport: { width: 1400, height: 900 },
      ...options,
    });
    // The page then polls ten times a second, so that tests do not wait for it.
    await context.addInitScript(`{
      const wait = setTimeout;
      window.setTimeout = (run, ms, ...rest) => wait(run, ms === 1000 ? 100 : ms, ...rest);
    }`);
    const page = await context.newPage();
    const faults: string[] = [];
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('console', (line) => /Content.Security/.test(line.text()) && faults.push(line.text()));
    page.on('request', (request) => {
      if (new URL(request.url()).origin !== new URL(url).origin) faults.push(request.url());
    });
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    await page.goto(url);
    return page;
  };
}
