import { describe, expect, it } from 'vitest';
import { startCommand, times } from './support.js';

const ok = () => 'ok';

describe('rateLimit', () => {
  it('allows a burst, refuses the rest with the time to wait, and leaves the circuit closed', async () => {
    const { call, clock, command, stats } = await startCommand({ rateLimit: { limit: 5 } });
    const results = times(50, () => call(ok));
    await clock.advance(0);
    expect(results.filter(({ value }) => value)).toHaveLength(5);
    expect(results[5]!.error).toMatchObject({
      code: 'RATE_LIMITED',
      retryAfter: 200,
      started: false,
    });
    expect(stats()).toMatchObject({ counts: { rejected: 45 }, activity: { rateLimited: 45 } });
    expect(command().state).toBe('closed');
  });

  it('holds the rate under pressure, and saves up no more than one burst', async () => {
    const { call, clock, stats } = await startCommand({ rateLimit: { limit: 3, per: '1s' } });
    for (let step = 0; step <= 1000; step++) {
      call(ok);
      await clock.advance(10);
    }
    const { success } = stats().counts;
    expect(success).toBe(33);
    await clock.advance('1m');
    times(10, () => call(ok));
    expect(stats().counts.success).toBe(success + 3);
  });

  it.each([
    ['maxWait', { timeout: '10s', rateLimit: { limit: 1, per: 100, maxWait: 250 } }],
    ['the timeout', { timeout: 250, rateLimit: { limit: 1, per: 100, maxWait: '10s' } }],
  ])('spaces waiting calls, and refuses at once those that would outwait %s', async (_, policy) => {
    const { call, clock } = await startCommand(policy);
    const results = times(4, () => call(() => clock.now()));
    await clock.advance(0);
    expect(results[3]!.error.code).toBe('RATE_LIMITED');
    await clock.advance(300);
    expect(results.slice(0, 3).map(({ value }) => value)).toEqual([0, 100, 200]);
  });

  it('never gives two calls the same turn after cancellations', async () => {
    const { call, clock } = await startCommand({
      timeout: '10s',
      rateLimit: { limit: 1, per: 100, maxWait: '5s' },
    });
    const controller = new AbortController();
    const starts: number[] = [];
    const work = () => starts.push(clock.now());
    times(11, (index) => call(work, index > 0 && index < 6 ? { signal: controller.signal } : {}));
    controller.abort();
    times(5, () => call(work));
    await clock.advance('5s');
    expect(new Set(starts).size).toBe(11);
  });

  it('spends no quota on calls that never run', async () => {
    const { call, settle, clock, taking, command } = await startCommand({
      rateLimit: { limit: 2, per: '1m' },
      bulkhead: { maxConcurrent: 1, maxQueue: 0 },
    });
    call(taking(10));
    const overflow = times(5, () => call(ok));
    await clock.advance(10);
    expect(overflow.map(({ error }) => error.code)).toEqual(times(5, () => 'BULKHEAD_FULL'));
    command().force('open');
    await settle(ok);
    command().force(undefined);
    expect((await settle(ok)).value).toBe('ok');
    expect((await settle(ok)).error.code).toBe('RATE_LIMITED');
  });

  it('short-circuits waiting calls when the circuit opens', async () => {
    const { call, clock, command, stats } = await startCommand({
      rateLimit: { limit: 1, per: 500, maxWait: '1s' },
    });
    const [, waiting] = times(2, () => call(ok));
    expect(stats().queued).toBe(1);
    command().force('open');
    await clock.advance(30);
    expect(waiting!.error.code).toBe('CIRCUIT_OPEN');
    expect(clock.pendingTimers).toBe(0);
  });

  it('follows a live change without granting a new burst', async () => {
    const { call, clock, command, stats } = await startCommand({ rateLimit: { limit: 2 } });
    times(5, () => call(ok));
    command().configure({ rateLimit: { limit: 100 } });
    times(5, () => call(ok));
    await clock.advance(50);
    times(50, () => call(ok));
    expect(stats().counts.success).toBe(7);
  });
});
