import type { ExecutionContext } from '@nestjs/common';
import { describe, expect, it } from 'vitest';
import { PLATFORMS, startApp } from '../support/app.js';
import { executablePath, useBrowser } from './browser.js';
import {
  act,
  button,
  endpoints,
  expectKeys,
  expectText,
  PATIENTLY,
  rowOf,
  section,
  start,
  textOf,
} from './page.js';
import { expectWithin5Percent, fail, runKnownMix, trip } from './support.js';

describe.skipIf(!executablePath)('the dashboard', { timeout: 90_000 }, () => {
  const open = useBrowser();

  it.each(PLATFORMS)(
    'shows a circuit open, be forced and recover, under a prefix and a guard on %s',
    async (platform) => {
      const signedIn = {
        canActivate: (context: ExecutionContext) =>
          context.switchToHttp().getRequest().headers.cookie === 'session=on-call',
      };
      const { url, resilience, clock } = await startApp(
        platform,
        { options: { endpoints: { ...endpoints, guards: [signedIn] } } },
        (app) => app.setGlobalPrefix('api/v1'),
      );
      for (const key of ['accounts', 'rates']) await resilience.run({ key }, () => 1);
      const page = await open(`${url}/api/v1/resilience`);
      await expectText(page.locator('body'), 'Forbidden');
      await page.context().addCookies([{ name: 'session', value: 'on-call', url }]);
      await page.reload();
      await expectText(section(page, 'Summary'), 'All circuits are closed');
      await expectKeys(page, ['accounts', 'rates']);

      await trip(resilience, { key: 'rates' });
      await clock.advance('2s');
      await expectText(
        rowOf(page, 'rates'),
        'opened 2 s ago: 19 of 20 calls failed · UpstreamDown Open',
      );
      await expectKeys(page, ['rates', 'accounts']);
      await expect.poll(() => page.title(), PATIENTLY).toBe('1 circuit open · Breakwater');

      await page.getByRole('link', { name: 'rates' }).click();
      await expectText(section(page, 'State changes'), 'open 19 of 20 calls failed');
      await act(page, 'Force open');
      await expectText(page.getByRole('status'), 'rates was forced open');
      await clock.advance('1m');
      await expectText(page.getByRole('dialog'), 'rates Forced open');

      await act(page, 'Release');
      await expectText(page.getByRole('status'), 'rates was released');
      await clock.advance('1s');
      await expectText(page.getByRole('dialog'), 'rates Half-open');
      await resilience.run({ key: 'rates' }, () => 1);
      await clock.advance('1s');
      await expectText(page.getByRole('dialog'), 'rates Closed');

      await page.context().clearCookies();
      await expectText(page.getByRole('dialog').getByRole('alert'), 'Access was refused (403)');
    },
  );

  it('agrees with a known mix of outcomes', async () => {
    const { url, resilience, clock } = await start();
    const { latency } = await runKnownMix(resilience, clock);
    const page = await open(`${url}/resilience/#command=rates`);
    await expectText(
      section(page, 'Counts'),
      'Succeeded 100 100 Failed 3 3 Timed out 2 2 Short-circuited 5 5 Rejected 6 6 Ignored errors 4 4 Fallbacks that answered 16 16',
    );
    await expectText(
      page.locator('figcaption'),
      /Succeeded 100 .* Rejected 6 Timed out 2 Failed 3/,
    );
    await expectText(page.getByRole('dialog'), 'Errors 13%');
    const [, p50, p90, p99] = (await textOf(section(page, 'Latency'))).match(/[\d.]+(?= ms)/g)!;
    expectWithin5Percent(Number(p50), latency.p50);
    expectWithin5Percent(Number(p90), latency.p90);
    expectWithin5Percent(Number(p99), latency.p99);
  });

  it('weighs commands by their traffic in the summary, whatever their windows', async () => {
    const { url, resilience, clock } = await start();
    for (let second = 0; second < 60; second++) {
      await clock.advance('1s');
      await resilience.run({ key: 'long', circuitBreaker: { window: '60s' } }, () => 1);
      await fail(resilience, { key: 'short', circuitBreaker: { window: '10s' } });
    }
    const page = await open(`${url}/resilience`);
    await expectText(section(page, 'Summary'), /Errors 5[0-3]%/);
  });

  it("shows a command's counts from one moment", async () => {
    const { url, resilience, clock } = await start();
    await fail(resilience, { key: 'rates' });
    const earlier = await (await fetch(`${url}/resilience/overview`)).text();
    const page = await open(`${url}/resilience`);
    await page.route('**/overview', (route) => route.fulfill({ body: earlier }));
    await fail(resilience, { key: 'rates' }, 2);
    await clock.advance('1s');
    await page.getByRole('link', { name: 'rates' }).click();
    await expectText(section(page, 'Counts'), 'Failed 3 3');
  });

  it('says so when a lapsed session is sent to sign in', async () => {
    let signedIn = true;
    const { url, resilience } = await startApp('express', { options: { endpoints } }, (app) =>
      app.use((_: unknown, response: any, next: () => void) =>
        signedIn ? next() : response.redirect('/sign-in'),
      ),
    );
    await resilience.run({ key: 'rates' }, () => 1);
    const page = await open(`${url}/resilience#command=rates`);
    await section(page, 'Actions').waitFor();
    signedIn = false;
    await expectText(page.getByRole('dialog').getByRole('alert'), 'Reload to sign in again');
    await act(page, 'Force open');
    await expectText(page.getByRole('status'), 'Reload to sign in again');
  });

  it('changes an option by keyboard alone, and shows why a change is refused', async () => {
    const { url, resilience, clock } = await start();
    for (const key of ['accounts', 'rates']) await resilience.run({ key }, () => 1);
    const page = await open(`${url}/resilience`);
    const focused = page.locator(':focus');
    const press = async (...keys: string[]) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await expectKeys(page, ['accounts', 'rates']);
    await expect.poll(async () => (await press('/'), focused.count()), PATIENTLY).toBe(1);
    await page.keyboard.type('RAT');
    await expectKeys(page, ['rates']);
    await press('Tab', 'Tab', 'Enter');
    await section(page, 'Effective options').waitFor();
    while ((await focused.getAttribute('name')) !== 'path') await press('Tab');
    await page.keyboard.type('circuitBreaker.openFor');
    await press('Tab');
    await page.keyboard.type('30s');
    await press('Enter');
    await expectText(focused, 'Change circuitBreaker.openFor from 5 s to 30 s?');
    await press('Tab', 'Tab');
    await press('Enter');
    await expectText(page.getByRole('status'), 'rates had circuitBreaker.openFor set to 30 s');
    await clock.advance('1s');
    await expectText(section(page, 'Effective options'), 'circuitBreaker.openFor changed 30 s');

    await page.getByLabel('Value').fill('soon');
    await button(page, 'Change').click();
    await expectText(page.getByRole('status'), 'openFor must be a duration');
    await press('Escape');
    await expectText(focused, /^rates$/);
  });

  it('keeps the focus on a row that moves', async () => {
    const { url, resilience, clock } = await start();
    for (const key of ['a', 'b', 'c', 'd']) await resilience.run({ key }, () => 1);
    const page = await open(`${url}/resilience`);
    await page.getByRole('link', { name: 'd' }).focus();
    resilience.command('d').force('open');
    await clock.advance('1s');
    await expectKeys(page, ['d', 'a', 'b', 'c']);
    await expectText(page.locator(':focus'), /^d$/);
  });

  it('says when it is disconnected, and reconnects', async () => {
    const before = await start();
    await before.resilience.run({ key: 'before' }, () => 1);
    const page = await open(`${before.url}/resilience`);
    await expectKeys(page, ['before']);
    const server = before.app.getHttpServer();
    const { port } = server.address();
    server.close();
    server.closeAllConnections();
    await expectText(page.getByRole('alert'), /Disconnected.* figures are from/);

    await before.resilience.run({ key: 'since' }, () => 1);
    await before.clock.advance('1s');
    server.listen(port, '127.0.0.1');
    await expectKeys(page, ['before', 'since']);
    expect(await page.getByRole('alert').count()).toBe(0);

    await page.evaluate("Object.defineProperty(document, 'hidden', { value: true })");
    await expect.poll(() => page.title(), PATIENTLY).toBe('Paused · Breakwater');
  });

  it('shows names as text, fits a phone, and has no actions without admin', async () => {
    const key = `<img src=x onerror="document.title='x'">/..?a=1#%${'w'.repeat(120)}`;
    const { url, resilience } = await start({ options: { endpoints: { dashboard: true } } });
    await trip(resilience, { key, group: '<b>group</b>' });
    const page = await open(`${url}/resilience`, { viewport: { width: 360, height: 700 } });
    const overflows = (selector: string) =>
      page.locator(selector).evaluate((element) => element.scrollWidth > element.clientWidth);
    await expectKeys(page, [key]);
    expect(await overflows('html')).toBe(false);
    await page.getByRole('link').click();
    await expectText(section(page, 'Effective options'), 'group <b>group</b>');
    expect(await overflows('.sheet')).toBe(false);
    expect(await page.locator('img').count()).toBe(0);
    expect(await section(page, 'Actions').count()).toBe(0);
  });

  it("follows the system's theme until the viewer chooses the other", async () => {
    const page = await open(`${(await start()).url}/resilience`, { colorScheme: 'dark' });
    const scheme = () => page.evaluate('getComputedStyle(document.body).colorScheme');
    expect(await scheme()).toBe('dark');
    await page.getByRole('button', { name: 'Use the light theme' }).click();
    await page.reload();
    expect(await scheme()).toBe('light');
  });

  it('puts the one unhealthy command of 500 first, and can show them all', async () => {
    const { url, resilience, clock } = await start();
    for (let index = 0; index < 500; index++)
      await resilience.run({ key: `command ${index}` }, () => 1);
    await fail(resilience, { key: 'command 499' }, 3);
    const page = await open(`${url}/resilience`);
    await page.getByRole('button', { name: 'Show 400 more' }).click();
    await expectKeys(
      page,
      [499, ...Array(499).keys()].map((index) => `command ${index}`),
    );

    for (let call = 0; call < 48; call++) await resilience.run({ key: 'command 498' }, () => 1);
    await fail(resilience, { key: 'command 498' });
    resilience.command('command 499').force('open');
    await clock.advance('1s');
    await expectText(section(page, 'Summary'), '1 circuit open');
    await rowOf(page, 'command 498').scrollIntoViewIfNeeded();
    await expectText(rowOf(page, 'command 498'), ' 2% ');
  });

  it('shows the optional policies', async () => {
    const { url, resilience } = await start();
    await trip(resilience, { key: 'hooks', partitionBy: () => 'acme' });
    await trip(resilience, { key: 'watched', circuitBreaker: { observeOnly: true } });
    await fail(resilience, { key: 'watched' });
    await resilience.run(
      { key: 'cached', bulkhead: { adaptive: true }, cache: { keyBy: () => 1, ttl: '1m' } },
      () => 1,
    );
    const page = await open(`${url}/resilience`);
    await expectText(rowOf(page, 'hooks'), /1 of 1 partition not closed.* Partly open/);
    await expectText(rowOf(page, 'watched'), 'Would open');
    await page.goto(`${url}/resilience#command=watched`);
    await expectText(section(page, 'Counts'), 'Would have been refused 1 1');
    await page.goto(`${url}/resilience#command=cached`);
    await expectText(page.getByRole('dialog'), /Adaptive limit \d+ Cached values 1/);
    expect(await (await fetch(`${url}/resilience/overview`)).text()).not.toContain('acme');
  });
});
