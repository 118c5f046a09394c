import { describe, expect, it, vi } from 'vitest';
import { PLATFORMS, startApp } from '../support/app.js';
import { allow, post, trip } from './support.js';

describe.each(PLATFORMS)('the admin routes on %s', (platform) => {
  const key = 'GET /rates?x=1';

  async function start() {
    const started = await startApp(
      platform,
      { options: { endpoints: { admin: true, guards: [allow] } } },
      (app) => app.enableCors({ origin: true, credentials: true }),
    );
    await started.resilience.run({ key }, () => 1);
    const admin = `${started.url}/resilience/admin`;
    const act = (action: string, body: object = {}, headers?: Record<string, string>) =>
      post(`${admin}/${action}`, { key, ...body }, headers);
    return { ...started, admin, act, command: started.resilience.command(key) };
  }

  it('force, release and reset a circuit, and log each', async () => {
    const { act, command, resilience, clock, logs } = await start();
    expect(await act('force', { state: 'open', for: '30m' })).toEqual({
      status: 200,
      body: {
        key,
        state: 'open',
        forced: 'open',
        delivery: 'local',
        message: `${key} was forced open for 30 minutes`,
      },
    });
    await clock.advance('30m');
    expect(command.forced).toBeUndefined();

    await act('force', { state: 'closed' });
    expect(command.forced).toBe('closed');
    await act('release');
    await trip(resilience, { key });
    expect(command.state).toBe('open');
    expect((await act('reset')).body.state).toBe('closed');

    expect(logs.filter((line) => line.includes('admin request'))).toEqual(
      ['forced open for 30 minutes', 'forced closed', 'released', 'reset'].map(
        (done) => `warn ${key} was ${done} by an admin request from "127.0.0.1" Resilience`,
      ),
    );
  });

  it('change options and undo the changes', async () => {
    const { act, command } = await start();
    await act('configure', { options: { timeout: '3s', bulkhead: { maxConcurrent: 7 } } });
    expect(command.options).toMatchObject({ timeout: 3000, bulkhead: { maxConcurrent: 7 } });
    await act('clear');
    expect(command.options).toMatchObject({ timeout: 1000, bulkhead: { maxConcurrent: 256 } });
  });

  it('undo one option, and the section that was turned on for it', async () => {
    const { act, command } = await start();
    const options = { timeout: 1500, retry: { attempts: 5, delay: '1m' } };
    expect((await act('configure', { options })).body.message).toBe(
      `${key} had timeout set to 1.5 s and retry.attempts set to 5 and retry.delay set to 1 minute`,
    );
    await act('undo', { option: 'retry.attempts' });
    expect(command.options.retry).toMatchObject({ attempts: 3, delay: 60_000 });
    await act('undo', { option: 'retry.delay' });
    expect(command.options).toMatchObject({ timeout: 1500, retry: false });
    await act('configure', { options: { retry: true } });
    expect(command.options.retry).toMatchObject({ attempts: 3, delay: 100 });

    await act('configure', { options: { rateLimit: { limit: 5, per: '1m' } } });
    expect(await act('undo', { option: 'rateLimit.limit' })).toMatchObject({
      status: 400,
      body: { message: 'rateLimit.limit is required' },
    });
    await act('undo', { option: 'rateLimit' });
    expect(command.options.rateLimit).toBe(false);
  });

  it('say when an option still holds a circuit that was released', async () => {
    const { act } = await start();
    await act('configure', { options: { circuitBreaker: { force: 'open' } } });
    expect((await act('release')).body.message).toBe(
      `${key} was released, but is still forced open: its circuitBreaker.force option holds it`,
    );
  });

  it('name the cause of a bad request, and change nothing', async () => {
    const { act, admin, command, logs } = await start();
    const cases: [Promise<{ status: number; body: any }>, number, string][] = [
      [act('force'), 400, 'state is missing'],
      [act('force', { state: 'ajar' }), 400, 'state must be "open" or "closed"'],
      [act('force', { state: 'open', for: 'ever' }), 400, 'for must be a duration'],
      [act('configure'), 400, 'options is missing'],
      [act('configure', { options: { timout: 5 } }), 400, 'timeout'],
      [act('configure', { options: { cache: { ttl: 5 } } }), 400, 'keyBy'],
      [act('undo', { option: 'constructor' }), 400, 'constructor has not been changed'],
      [act('reset', { key: undefined }), 400, 'key is missing'],
      [post(`${admin}/reset`, [key]), 400, 'must be an object'],
      [act('reset', { key: 'other' }), 404, 'no such command'],
      [act('constructor'), 404, 'The actions are force'],
    ];
    for (const [reply, status, cause] of cases) {
      expect(await reply).toMatchObject({
        status,
        body: { message: expect.stringContaining(cause) },
      });
    }
    expect(command).toMatchObject({ forced: undefined, options: { timeout: 1000, cache: false } });
    expect(logs.join()).not.toContain('admin request');
  });

  it('refuse requests from other sites, even when CORS allows them', async () => {
    const { act, admin, url, command } = await start();
    const force = async (headers: Record<string, string>) =>
      (await act('force', { state: 'open' }, headers)).status;
    expect(await force({ 'sec-fetch-site': 'cross-site' })).toBe(403);
    expect(await force({ 'sec-fetch-site': 'same-site' })).toBe(403);
    expect(await force({ origin: 'https://other.test' })).toBe(403);
    expect(await force({ origin: 'null' })).toBe(403);
    expect(await force({ 'content-type': 'text/plain' })).toBe(415);
    const form = new URLSearchParams({ key, state: 'open' });
    expect((await fetch(`${admin}/force`, { method: 'POST', body: form })).status).toBe(415);
    expect(command.forced).toBeUndefined();

    expect(await force({ origin: url })).toBe(200);
    expect(await force({ origin: 'https://proxy.test', 'sec-fetch-site': 'same-origin' })).toBe(
      200,
    );
  });

  it('tell the operator how far a change reached', async () => {
    const { act, command, logs } = await start();
    const force = vi.spyOn(command, 'force');
    force.mockReturnValueOnce({ delivery: Promise.resolve('stored') });
    expect((await act('release')).body.message).toBe(`${key} was released on every replica`);

    force.mockReturnValueOnce({ delivery: Promise.resolve('failed') });
    expect(await act('release')).toMatchObject({
      status: 502,
      body: { delivery: 'failed', message: expect.stringContaining('could not be stored') },
    });
    expect(logs.at(-1)).toContain('could not be stored');
  });
});
