import type { Page } from 'playwright-core';
import { describe, expect, it } from 'vitest';
import { executablePath, useBrowser } from './browser.js';
import { button, expectKeys, expectText, PATIENTLY, section, start } from './page.js';
import { trip } from './support.js';

/** The pairs of things on the page that touch or overlap. */
async function touching(page: Page, selector: string) {
  const boxes = await page.locator(selector).evaluateAll((elements) =>
    elements.map((each) => ({
      name: each.textContent,
      ...each.getBoundingClientRect().toJSON(),
    })),
  );
  const isClear = (a: any, b: any) => a.right + 2 <= b.left || a.bottom + 2 <= b.top;
  return boxes.flatMap((a, index) =>
    boxes
      .slice(index + 1)
      .flatMap((b) => (isClear(a, b) || isClear(b, a) ? [] : [[a.name, b.name]])),
  );
}

describe.skipIf(!executablePath)("the dashboard's page", { timeout: 90_000 }, () => {
  const open = useBrowser();

  it('answers a link to a command that is not there, and never opens it later', async () => {
    const { url, resilience, clock } = await start();
    const page = await open(`${url}/resilience#command=rates`);
    await expectText(page.getByRole('alert'), 'There is no command named rates');
    await page.getByRole('searchbox').focus();

    await resilience.run({ key: 'rates' }, () => 1);
    await clock.advance('1s');
    await expectText(page.getByRole('alert'), 'Open rates, which has now appeared');
    expect(await page.locator(':focus').getAttribute('type')).toBe('search');
    await page.getByRole('link', { name: 'Open rates' }).click();
    await section(page, 'Counts').waitFor();
    expect(await page.getByRole('alert').count()).toBe(0);
  });

  it('leaves no dead steps in the history', async () => {
    const { url, resilience } = await start();
    await resilience.run({ key: 'rates' }, () => 1);
    const page = await open(`${url}/resilience/overview`);
    await page.goto(`${url}/resilience`);
    const closers = [
      () => button(page, 'Close').click(),
      () => page.keyboard.press('Escape'),
      () => page.reload().then(() => button(page, 'Close').click()),
    ];
    for (const close of closers) {
      await page.getByRole('link', { name: 'rates' }).click();
      await page.getByRole('dialog').waitFor();
      await close();
      await page.waitForURL(`${url}/resilience`);
    }
    await page.goBack();
    expect(page.url()).toBe(`${url}/resilience/overview`);
  });

  it.each([1280, 320])('keeps words whole and controls apart at %i px', async (width) => {
    const key = 'RecommendationsController.listForCustomer';
    const { url, resilience } = await start();
    await trip(resilience, { key });
    resilience.command(key).force('closed');
    resilience.command(key).configure({ circuitBreaker: { consecutiveFailures: 9 } });
    const page = await open(`${url}/resilience`, { viewport: { width, height: 700 } });
    const brokenWords = (selector: string) =>
      page.locator(selector).evaluate((element) =>
        [...element.childNodes]
          .filter((word) => {
            const range = element.ownerDocument.createRange();
            range.selectNodeContents(word);
            return range.getClientRects().length > 1;
          })
          .map((word) => word.textContent),
      );
    await expectKeys(page, [key]);
    expect(await brokenWords('.name a')).toEqual([]);
    expect(
      await touching(page, 'button, input, select, .badge, .name, .sparkline, .slots'),
    ).toEqual([]);
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(width);

    await page.getByRole('link').click();
    await section(page, 'Effective options').waitFor();
    await button(page, 'Force open').click();
    await page.locator('.sheet').evaluate((sheet) => sheet.scrollTo(0, 0));
    expect(await brokenWords('dialog h2')).toEqual([]);
    expect(await touching(page, 'dialog :is(h2, button, input, select, .badge)')).toEqual([]);
  });

  it("labels a quiet chart's axis in even steps", async () => {
    const { url, resilience } = await start();
    await resilience.run({ key: 'rates' }, () => 1);
    const page = await open(`${url}/resilience`);
    await page.evaluate(`{
      window.labels = new Set();
      CanvasRenderingContext2D.prototype.fillText = (text) => text.endsWith('/s') && labels.add(text);
    }`);
    await page.getByRole('link', { name: 'rates' }).click();
    await expect
      .poll(() => page.evaluate('[...labels]'), PATIENTLY)
      .toEqual(['0/s', '0.5/s', '1.0/s']);
  });

  it("greys a command's details while it is disconnected, but not the warning", async () => {
    const { url, resilience } = await start();
    await resilience.run({ key: 'rates' }, () => 1);
    const page = await open(`${url}/resilience#command=rates`);
    await section(page, 'Counts').waitFor();
    await page.context().setOffline(true);
    await expectText(page.getByRole('dialog').getByRole('alert'), 'Disconnected');
    const filterOf = (selector: string) =>
      page.evaluate(`getComputedStyle(document.querySelector('dialog ${selector}')).filter`);
    for (const figures of ['.badge', '.figures', 'figure', '[aria-label=Counts]']) {
      expect(await filterOf(figures)).toBe('grayscale(1)');
    }
    expect(await filterOf('.notice')).toBe('none');
  });
});
