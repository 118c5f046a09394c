import { ForbiddenException, UnauthorizedException, UseGuards } from '@nestjs/common';
import type { ExecutionContext } from '@nestjs/common';
import { describe, expect, it } from 'vitest';
import type { AppSpec } from '../support/app.js';
import { executablePath, useBrowser } from './browser.js';
import { act, button, expectText, rowOf, section, start, typeOption } from './page.js';

describe.skipIf(!executablePath)("the dashboard's actions", { timeout: 90_000 }, () => {
  const open = useBrowser();

  async function openRates(spec?: AppSpec, browser?: Parameters<typeof open>[1]) {
    const started = await start(spec);
    await started.resilience.run({ key: 'rates' }, () => 1);
    const page = await open(`${started.url}/resilience#command=rates`, browser);
    await section(page, 'Effective options').waitFor();
    const command = started.resilience.command('rates');
    return { ...started, page, command, status: page.getByRole('status') };
  }

  it('ask about a value with its unit and the old one, and withdraw when it is corrected', async () => {
    const { page, command, status } = await openRates();
    await typeOption(page, 'timeout', '2');
    await button(page, 'Change').click();
    await expectText(section(page, 'Actions'), 'Change timeout from 1 s to 2 ms?');
    await page.getByLabel('Value').fill('2s');
    await button(page, 'Confirm').waitFor({ state: 'detached' });

    await act(page, 'Change', 'for 5 minutes');
    await expectText(status, /^rates had timeout set to 2 s for 5 minutes$/);
    expect(command.options.timeout).toBe(2000);
  });

  it('still ask when Enter is held down', async () => {
    const { page, command } = await openRates();
    await button(page, 'Force open').focus();
    for (let repeat = 0; repeat < 5; repeat++) await page.keyboard.down('Enter');
    await page.keyboard.up('Enter');
    await page.keyboard.press('Enter');
    await expectText(section(page, 'Actions'), /Refuse every call\?.* Confirm Cancel$/);
    expect(command.forced).toBeUndefined();
  });

  it('say to release first when a reset leaves the circuit forced', async () => {
    const { page, status } = await openRates();
    await act(page, 'Force open');
    await act(page, 'Reset');
    await expectText(status, 'rates was reset, but is still forced open: release it first');
    expect(await status.locator('.icon.warn').count()).toBe(1);
  });

  it('show the time that a force or a change has left, after a reload', async () => {
    const { page, command, clock } = await openRates();
    command.force('open', { for: '5m' });
    command.configure({ timeout: '2s' }, { for: '4h' });
    await clock.advance('1m');
    await page.reload();
    await expectText(rowOf(page, 'rates'), 'held open, 4 min left · reconfigured, 3 h 59 min left');
    await expectText(section(page, 'Actions'), 'timeout 2 s originally 1 s, 3 h 59 min left');

    command.force('open');
    await clock.advance('1s');
    await expectText(page.getByRole('dialog'), 'held open, until undone');
  });

  it('undo one option, and leave the force and the other options', async () => {
    const { page, command, clock, status } = await openRates();
    command.force('open');
    command.configure({ timeout: '2s', retry: { attempts: 5 }, bulkhead: { maxConcurrent: 7 } });
    await clock.advance('1s');
    await expectText(section(page, 'Actions'), 'retry.attempts 5 originally off, until undone');
    await expectText(section(page, 'Actions'), 'bulkhead.maxConcurrent 7 originally 256');
    await button(page, 'Undo timeout').click();
    await expectText(section(page, 'Actions'), 'Change timeout from 2 s back to 1 s?');
    await button(page, 'Confirm').click();

    await expectText(status, 'rates had its change to timeout undone');
    expect(command).toMatchObject({
      forced: 'open',
      options: { timeout: 1000, retry: { attempts: 5 }, bulkhead: { maxConcurrent: 7 } },
    });
    await clock.advance('1s');
    await button(page, 'Undo timeout').waitFor({ state: 'detached' });
  });

  it('show that they are on their way, and are refused in plain words', async () => {
    const { page, status } = await openRates();
    await typeOption(page, 'timout', '2s');
    await button(page, 'Change').click();
    await expectText(status, /^timout is not an option.*timeout/);

    let deliver!: () => void;
    const held = new Promise<void>((resolve) => (deliver = resolve));
    await page.route('**/configure', (route) => held.then(() => route.continue()));
    await typeOption(page, 'rateLimit.per', '1m');
    await act(page, 'Change');
    await expectText(status, 'Sending…');
    expect(await button(page, 'Force open').isDisabled()).toBe(true);
    deliver();
    await expectText(status, /^rateLimit.limit is required$/);
  });

  it('are refused to a viewer who has signed in but is not on call', async () => {
    const userOf = (context: ExecutionContext) =>
      atob(context.switchToHttp().getRequest().headers.authorization?.slice('Basic '.length) ?? '');
    const signedIn = {
      canActivate(context: ExecutionContext) {
        if (userOf(context).endsWith(':secret')) return true;
        context.switchToHttp().getResponse().header('WWW-Authenticate', 'Basic realm="ops"');
        throw new UnauthorizedException();
      },
    };
    const onCall = {
      canActivate(context: ExecutionContext) {
        if (userOf(context).startsWith('on-call:')) return true;
        throw new ForbiddenException('You are not on call');
      },
    };
    const admin = { decorators: [UseGuards(onCall)] };
    const spec = { options: { endpoints: { dashboard: true, admin, guards: [signedIn] } } };
    const as = (username: string) => ({ httpCredentials: { username, password: 'secret' } });

    const { page, url, status, command } = await openRates(spec, as('viewer'));
    expect((await fetch(`${url}/resilience/overview`)).status).toBe(401);
    await act(page, 'Force open');
    await expectText(status, 'Access was refused (403). You are not on call');
    expect(command.forced).toBeUndefined();

    const operator = await open(page.url(), as('on-call'));
    await act(operator, 'Force open');
    await expectText(operator.getByRole('status'), 'rates was forced open');
  });

  it('are absent without admin, though what was changed still shows', async () => {
    const { page, command, clock } = await openRates({
      options: { endpoints: { dashboard: true } },
    });
    command.configure({ circuitBreaker: { failureRate: 20 } }, { for: '90s' });
    await clock.advance('1s');
    await expectText(
      section(page, 'Effective options'),
      'circuitBreaker.failureRate changed 20% originally 50%, 89 s left',
    );
    expect(await page.getByRole('dialog').getByRole('button').allInnerTexts()).toEqual(['Close']);
  });
});
