import fc from 'fast-check';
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

  it.each([
    ['all', [0, 1, 2, 3], [0, 300]],
    ['the first', [0], [0, 300, 600, 900, 1200]],
    ['those in the middle', [1, 2], [0, 300, 600, 900]],
  ])('moves the others up when %s of four waiters are cancelled', async (_, cancelled, turns) => {
    const { call, clock } = await startCommand({
      timeout: '10s',
      rateLimit: { limit: 1, per: 300, maxWait: '5s' },
    });
    const starts: number[] = [];
    const work = () => starts.push(clock.now());
    call(work);
    const waiters = times(4, () => new AbortController());
    for (const { signal } of waiters) call(work, { signal });
    await clock.advance(10);
    for (const index of cancelled) waiters[index]!.abort();
    call(work);
    await clock.advance('5s');
    expect(starts).toEqual(turns);
  });

  it('frees the turns of waiters that an open circuit refused', async () => {
    const { call, clock, command } = await startCommand({
      timeout: '10s',
      rateLimit: { limit: 1, per: 300, maxWait: '5s' },
    });
    times(5, () => call(ok));
    command().force('open');
    await clock.advance(30);
    command().force(undefined);
    const next = call(() => clock.now());
    await clock.advance(270);
    expect(next.value).toBe(300);
  });

  it('lets no more through than the limit, whatever is cancelled or stalled', async () => {
    const step = fc.record({ pause: fc.nat(150), stalls: fc.boolean(), cancels: fc.nat(60) });
    const property = fc.asyncProperty(
      fc.integer({ min: 1, max: 3 }),
      fc.array(step, { minLength: 30, maxLength: 30 }),
      async (limit, steps) => {
        const { call, clock } = await startCommand({
          timeout: '1m',
          rateLimit: { limit, per: 300 * limit, maxWait: '30s' },
        });
        const starts: number[] = [];
        const controllers = steps.map(() => new AbortController());
        for (const [index, { pause, stalls, cancels }] of steps.entries()) {
          call(() => starts.push(clock.now()), { signal: controllers[index]!.signal });
          if (cancels <= index) controllers[cancels]!.abort();
          if (stalls) clock.stall(pause * 5);
          else await clock.advance(pause);
        }
        await clock.advance('20s');
        const excess = starts.flatMap((from, first) =>
          starts.slice(first).map((to, later) => later + 1 - limit - (to - from) / 300),
        );
        expect(Math.max(...excess)).toBeLessThan(1e-6);
      },
    );
    await fc.assert(property, { seed: 10, numRuns: 20 });
  });

  it('does not give back a turn that the refill has since replaced', async () => {
    const { call, clock, taking } = await startCommand({
      timeout: '10s',
      partitionBy: () => 'one',
      rateLimit: { limit: 1, per: 300 },
      bulkhead: { maxConcurrent: 1 },
    });
    call(taking(5000));
    await clock.advance(300);
    const queued = new AbortController();
    call(ok, { signal: queued.signal });
    await clock.advance(300);
    const elsewhere = { partitionBy: () => 'other' };
    const first = call(ok, elsewhere);
    queued.abort();
    const second = call(ok, elsewhere);
    await clock.advance(0);
    expect(first.value).toBe('ok');
    expect(second.error).toMatchObject({ code: 'RATE_LIMITED' });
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
