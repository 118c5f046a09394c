import { currentCall, detached, type RunOptions } from 'nestjs-breakwater';
import { describe, expect, it, vi } from 'vitest';
import { startContext, type AppSpec } from '../support/app.js';
import { counted, errorOf, never, track } from './helpers.js';

async function pool(options: Partial<RunOptions<unknown>>, spec?: AppSpec) {
  const { resilience, clock } = await startContext(spec);
  const load = { running: 0, peak: 0 };
  const busy = async (duration: number, signal?: AbortSignal) => {
    load.peak = Math.max(load.peak, ++load.running);
    await clock.sleep(duration, signal).finally(() => load.running--);
    return 'ok';
  };
  const call = (work: () => unknown, extra: Partial<RunOptions<unknown>> = {}) =>
    resilience.run({ key: 'dep', group: 'pool', ...options, ...extra }, work);
  const burst = (size: number, work: () => unknown) =>
    Array.from({ length: size }, () => track(call(work)));
  return { resilience, clock, load, busy, call, burst, command: () => resilience.command('dep') };
}

describe('the cap', () => {
  it('turns away no healthy burst by default', async () => {
    const { burst, busy, clock, command, load } = await pool({});
    burst(1000, () => busy(10));
    await clock.advance(100);
    expect([counted(command()), load.peak]).toEqual([{ success: 1000 }, 256]);
  });

  it('refuses the overflow without opening the circuit', async () => {
    const { burst, busy, clock, command } = await pool({
      bulkhead: { maxConcurrent: 10, maxQueue: 0 },
    });
    const calls = burst(100, () => busy(10));
    await clock.advance(10);
    expect(calls[10]!.error).toMatchObject({ code: 'BULKHEAD_FULL', started: false });
    expect([counted(command()), command().state]).toEqual([
      { success: 10, rejected: 90 },
      'closed',
    ]);
  });

  it('leaves the circuit closed when a fallback rethrows refusals as something else', async () => {
    const fallback = () => Promise.reject(new Error('mine'));
    const { burst, busy, clock, command } = await pool({
      bulkhead: { maxConcurrent: 1, maxQueue: 0 },
      fallback,
    });
    burst(50, () => busy(10));
    await clock.advance(10);
    expect([counted(command()), command().state]).toEqual([
      { success: 1, rejected: 49, fallbackFailure: 49 },
      'closed',
    ]);
  });

  it('holds while timed-out work runs on', async () => {
    const { burst, busy, clock, load, command } = await pool({
      timeout: 50,
      circuitBreaker: false,
      bulkhead: { maxConcurrent: 2 },
    });
    for (let step = 0; step < 75; step++) {
      burst(1, () => busy(1000));
      await clock.advance(20);
    }
    expect(load.peak).toBe(2);
    expect(command().stats()).toMatchObject({ active: 2, overdue: 2 });
  });

  it('takes a slot back from work that never ends', async () => {
    const { call, clock, command } = await pool({
      timeout: 50,
      bulkhead: { maxConcurrent: 1, maxQueue: 0 },
    });
    track(call(never));
    await clock.advance(5049);
    expect((await errorOf(call(() => 'ok'))).code).toBe('BULKHEAD_FULL');
    await clock.advance(1);
    expect(await call(() => 'ok')).toBe('ok');
    expect(command().stats()).toMatchObject({ active: 0, overdue: 0 });
  });

  it('is shared by a group, and by no one else', async () => {
    const { call } = await pool({ bulkhead: { maxConcurrent: 1, maxQueue: 0 } });
    track(call(never));
    expect((await errorOf(call(() => 'ok', { key: 'sibling' }))).code).toBe('BULKHEAD_FULL');
    expect(await call(() => 'ok', { key: 'stranger', group: 'other' })).toBe('ok');
    expect(await call(() => 'ok', { key: 'uncapped', bulkhead: false })).toBe('ok');
  });

  it('follows a live change in both directions', async () => {
    const { burst, busy, clock, load, command } = await pool({ bulkhead: { maxConcurrent: 2 } });
    burst(12, () => busy(10));
    command().configure({ bulkhead: { maxConcurrent: 6 } });
    expect(load.running).toBe(6);
    command().configure({ bulkhead: { maxConcurrent: 1 } });
    await clock.advance(10);
    expect(load.running).toBe(1);
  });
});

describe('the queue', () => {
  it('runs calls in order, up to its size', async () => {
    const { call, busy, clock, command } = await pool({
      bulkhead: { maxConcurrent: 1, maxQueue: 3 },
    });
    const order: number[] = [];
    const calls = [0, 1, 2, 3, 4].map((index) => track(call(() => (order.push(index), busy(10)))));
    expect(command().stats()).toMatchObject({ active: 1, queued: 3 });
    await clock.advance(40);
    expect([order, calls[4]!.error.code]).toEqual([[0, 1, 2, 3], 'BULKHEAD_FULL']);
  });

  it.each([
    [undefined, 500],
    [100, 100],
    ['5s', 1000],
  ])('with maxWait %s refuses after %i ms, and never runs the call', async (maxWait, wait) => {
    const { call, busy, clock } = await pool({ bulkhead: { maxConcurrent: 1, maxWait } });
    const work = vi.fn();
    track(call(() => busy(2000), { timeout: false }));
    const queued = track(call(work));
    await clock.advance(wait - 1);
    expect(queued.settled).toBe(false);
    await clock.advance(1);
    expect(queued.error).toMatchObject({ code: 'BULKHEAD_FULL', started: false });
    await clock.advance('3s');
    expect(work).not.toHaveBeenCalled();
  });

  it('drains a long queue of calls that end at once', async () => {
    const { burst, busy, clock, command } = await pool({
      bulkhead: { maxConcurrent: 1, maxQueue: 8000 },
    });
    burst(1, () => busy(1));
    const calls = burst(8000, () => 'at once');
    await clock.advance(1);
    expect([calls.at(-1)!.value, counted(command())]).toEqual(['at once', { success: 8001 }]);
  });

  it.each([100, 600, 900])(
    'keeps throughput and a closed circuit under overload at %i ms a call',
    async (latency) => {
      const { burst, busy, clock, command } = await pool({
        circuitBreaker: { minimumCalls: 5 },
        bulkhead: { maxConcurrent: 4 },
      });
      for (let elapsed = 0; elapsed < 30_000; elapsed += latency / 10) {
        burst(2, () => busy(latency, currentCall()!.signal));
        await clock.advance(latency / 10);
      }
      const { success, shortCircuited } = command().stats().counts;
      expect(shortCircuited).toBe(0);
      expect(success).toBeGreaterThan(0.9 * 4 * (30_000 / latency));
    },
  );

  it.each([
    [700, 'closed'],
    [60_000, 'open'],
  ])('under overload, a dependency that slows to %i ms ends %s', async (slow, state) => {
    const { burst, busy, clock, command } = await pool({
      circuitBreaker: { minimumCalls: 5, openFor: '1h' },
      bulkhead: { maxConcurrent: 2 },
    });
    for (let elapsed = 0; elapsed < 25_000; elapsed += 25) {
      burst(2, () => busy(elapsed < 3000 ? 100 : slow, currentCall()!.signal));
      await clock.advance(25);
    }
    expect(command().state).toBe(state);
  });
});

describe('a call nested in its own group', () => {
  const one = { bulkhead: { maxConcurrent: 1 } };

  it("borrows its parent's slot, one at a time", async () => {
    const { call, busy, clock, load } = await pool(one);
    const inner = () => call(() => busy(10), { key: 'inner' });
    const outer = track(call(() => Promise.all([inner(), inner(), inner()])));
    await clock.advance(30);
    expect([outer.value, load.peak]).toEqual([['ok', 'ok', 'ok'], 1]);
  });

  it('borrows through other groups, recursion and detached work', async () => {
    const { call } = await pool({ bulkhead: { maxConcurrent: 1, maxQueue: 0 } });
    const descend = async (depth: number): Promise<unknown> =>
      depth === 0
        ? 'bottom'
        : call(() =>
            call(() => detached(() => descend(depth - 1)), { key: 'away', group: 'away' }),
          );
    expect(await descend(5)).toBe('bottom');
  });

  it('keeps the slot taken if it outlives its parent', async () => {
    const { call, busy, clock, load } = await pool(one);
    await call(() => void track(call(() => busy(100), { key: 'inner' })));
    const next = track(call(() => busy(10)));
    await clock.advance(110);
    expect([next.value, load.peak]).toEqual(['ok', 1]);
  });
});
