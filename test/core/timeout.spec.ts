import { CommandTimeoutError, currentCall, type CallContext } from 'nestjs-breakwater';
import { getEventListeners } from 'node:events';
import { describe, expect, it, vi } from 'vitest';
import { startContext } from '../support/app.js';
import { boom, counted, errorOf, never, track } from './helpers.js';

describe('a timeout', () => {
  it('fires after one second by default, and aborts the signal with its error', async () => {
    const { resilience, clock } = await startContext();
    let call!: CallContext;
    const result = track(resilience.run({ key: 'dep' }, (given) => ((call = given), never())));
    await clock.advance(999);
    expect([result.settled, call.signal.aborted, call.remaining()]).toEqual([false, false, 1]);
    await clock.advance(1);
    expect(result.error).toBeInstanceOf(CommandTimeoutError);
    expect(result.error).toMatchObject({ code: 'TIMEOUT', key: 'dep', started: true });
    expect(call.signal.reason).toBe(result.error);
  });

  it('shows on a signal that is first read afterwards, and drops the late result', async () => {
    const { resilience, clock } = await startContext();
    let aborted;
    track(
      resilience.run({ key: 'dep', timeout: 10 }, () =>
        clock.sleep(20).then(() => (aborted = currentCall()!.signal.aborted)),
      ),
    );
    await clock.advance(20);
    expect([aborted, counted(resilience.command('dep'))]).toEqual([true, { timeout: 1 }]);
  });

  it('can be long, or off', async () => {
    const { resilience, clock } = await startContext();
    const long = track(resilience.run({ key: 'long', timeout: '3s' }, () => clock.sleep(1500)));
    const off = track(
      resilience.run({ key: 'off', timeout: false }, (call) =>
        clock.sleep('1h').then(() => call.remaining()),
      ),
    );
    await clock.advance('1h');
    expect([long, off]).toEqual([
      { settled: true, value: undefined },
      { settled: true, value: Infinity },
    ]);
  });

  it('fires each of many different timeouts on time', async () => {
    const { resilience, clock } = await startContext();
    const limits = [300, 5, 40, 26, 25, 24, 1000, 1, 40];
    const times = limits.map((timeout) =>
      resilience.run({ key: 'dep', timeout, fallback: () => clock.now() }, never),
    );
    await clock.advance('1s');
    expect(await Promise.all(times)).toEqual(limits);
  });

  it('aborts nothing when the call ends by itself, and leaves no timer', async () => {
    const { resilience, clock } = await startContext();
    const signals: AbortSignal[] = [];
    await resilience.run({ key: 'dep' }, ({ signal }) => signals.push(signal));
    await errorOf(resilience.run({ key: 'dep' }, ({ signal }) => (signals.push(signal), boom())));
    await clock.advance(25);
    expect(clock.pendingTimers).toBe(0);
    await clock.advance('1m');
    expect(signals.map((signal) => signal.aborted)).toEqual([false, false]);
  });

  it("follows a test runner's fake timers", async () => {
    const { resilience } = await startContext({
      realTime: true,
      options: { shutdown: { timeout: 0 } },
    });
    vi.useFakeTimers();
    const result = track(resilience.run({ key: 'dep', timeout: '1m' }, never));
    await vi.advanceTimersByTimeAsync(60_001).finally(() => vi.useRealTimers());
    expect(result.error.code).toBe('TIMEOUT');
  });

  it('still fires after a test has faked the timers', async () => {
    const { resilience } = await startContext({
      realTime: true,
      options: { shutdown: { timeout: 0 } },
    });
    vi.useFakeTimers();
    await resilience.run({ key: 'dep' }, () => 1).finally(() => vi.useRealTimers());
    expect((await errorOf(resilience.run({ key: 'dep', timeout: 30 }, never))).code).toBe(
      'TIMEOUT',
    );
  });

  it('cannot stop work that holds the CPU, which gets one outcome and its real duration', async () => {
    const { resilience, clock } = await startContext();
    expect(
      await resilience.run({ key: 'dep', timeout: 50 }, async () => (clock.stall(200), 'done')),
    ).toBe('done');
    await clock.advance('1s');
    expect([
      counted(resilience.command('dep')),
      resilience.command('dep').stats().latency.max,
    ]).toEqual([{ success: 1 }, 200]);
  });
});

describe('a stalled event loop', () => {
  it('gives back the time that it took, not only how late the timer was', async () => {
    const { resilience, clock } = await startContext();
    const result = track(resilience.run({ key: 'dep' }, never));
    await clock.advance(400);
    clock.stall(650);
    await clock.advance(600);
    expect(result.settled).toBe(false);
    await clock.advance(50);
    expect(result.error.code).toBe('TIMEOUT');
  });

  it('that ends just before the deadline is given back too', async () => {
    const { resilience, clock } = await startContext();
    const result = track(
      resilience.run({ key: 'dep' }, () => clock.sleep(1).then(() => clock.sleep(100))),
    );
    clock.stall(950);
    await clock.advance(200);
    expect(result).toEqual({ settled: true, value: undefined });
  });

  it('costs queued calls nothing, then or later', async () => {
    const { resilience, clock } = await startContext();
    const burst = () =>
      Array.from({ length: 30 }, () =>
        track(
          resilience.run({ key: 'dep', bulkhead: { maxConcurrent: 10 } }, () => clock.sleep(30)),
        ),
      );
    burst();
    clock.stall(1500);
    await clock.advance('1s');
    burst();
    await clock.advance('1s');
    expect(counted(resilience.command('dep'))).toEqual({ success: 60 });
  });

  it('gives back at most one timeout, once', async () => {
    const { resilience, clock } = await startContext();
    const [once, twice] = [100, 200].map((timeout) =>
      track(resilience.run({ key: 'dep', timeout }, never)),
    );
    clock.stall('5s');
    await clock.advance(99);
    expect(once!.settled).toBe(false);
    await clock.advance(1);
    expect([once!.settled, twice!.settled]).toEqual([true, false]);
    clock.stall('5s');
    await clock.advance(0);
    expect(twice!.settled).toBe(true);
  });
});

describe("a caller's signal", () => {
  it('rejects with its reason, aborts the work and runs no fallback', async () => {
    const { resilience } = await startContext();
    const controller = new AbortController();
    const fallback = vi.fn();
    let inner!: AbortSignal;
    const result = resilience.run(
      { key: 'dep', signal: controller.signal, fallback },
      (call) => ((inner = call.signal), never()),
    );
    const reason = new Error('stop');
    controller.abort(reason);
    expect([await errorOf(result), inner.reason]).toEqual([reason, reason]);
    expect([fallback.mock.calls, counted(resilience.command('dep'))]).toEqual([
      [],
      { cancelled: 1 },
    ]);
  });

  it('keeps the work from starting if it has already aborted, or aborts in the queue', async () => {
    const { resilience, clock } = await startContext({
      options: { defaults: { bulkhead: { maxConcurrent: 1 } } },
    });
    const work = vi.fn();
    expect(
      await errorOf(resilience.run({ key: 'dep', signal: AbortSignal.abort('early') }, work)),
    ).toBe('early');
    track(resilience.run({ key: 'dep' }, () => clock.sleep(10)));
    const controller = new AbortController();
    const queued = track(resilience.run({ key: 'dep', signal: controller.signal }, work));
    controller.abort('queued');
    await clock.advance(10);
    expect([queued.error, work.mock.calls]).toEqual(['queued', []]);
  });

  it('keeps no listener after the call', async () => {
    const { resilience } = await startContext();
    const { signal } = new AbortController();
    await resilience.run({ key: 'dep', signal }, async () => 1);
    expect(getEventListeners(signal, 'abort')).toEqual([]);
  });

  it('serves many calls at once without a leak warning', async () => {
    const { resilience } = await startContext();
    const warn = vi.spyOn(process, 'emitWarning');
    const controller = new AbortController();
    const calls = Array.from({ length: 50 }, () =>
      errorOf(resilience.run({ key: 'dep', signal: controller.signal }, never)),
    );
    controller.abort('stop');
    expect(await Promise.all(calls)).toEqual(Array(50).fill('stop'));
    expect(warn).not.toHaveBeenCalled();
    warn.mockRestore();
  });
});
