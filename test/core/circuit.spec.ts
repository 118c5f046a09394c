import { NotFoundException } from '@nestjs/common';
import { CircuitOpenError, type RunOptions } from 'nestjs-breakwater';
import { describe, expect, it, vi } from 'vitest';
import { startContext } from '../support/app.js';
import { boom, counted, errorOf, never, repeat, track } from './helpers.js';

async function circuit(options: Partial<RunOptions<unknown>> = {}) {
  const { resilience, ...rest } = await startContext();
  const call = (work: () => unknown = () => 'ok', extra = {}) =>
    resilience.run({ key: 'dep', circuitBreaker: { minimumCalls: 5 }, ...options, ...extra }, work);
  return { ...rest, call, command: () => resilience.command('dep') };
}

async function halfOpen(options: Partial<RunOptions<unknown>> = {}) {
  const made = await circuit(options);
  await repeat(5, () => made.call(boom));
  await made.clock.advance('5s');
  return made;
}

describe('opening', () => {
  it('needs twenty calls by default', async () => {
    const { call, command } = await circuit({ circuitBreaker: undefined });
    await repeat(19, () => call(boom));
    expect(command().state).toBe('closed');
    await repeat(1, () => call(boom));
    expect(command().state).toBe('open');
  });

  it('happens on the call that fills the window, even a success', async () => {
    const { call, command } = await circuit({ circuitBreaker: { minimumCalls: 10 } });
    await repeat(5, () => call(boom));
    await repeat(4, () => call());
    expect(command().state).toBe('closed');
    await call();
    expect(command().state).toBe('open');
  });

  it('does not happen on a success after older successes have left the window', async () => {
    const { call, command, clock } = await circuit();
    await repeat(10, () => call());
    await clock.advance('5s');
    await repeat(9, () => call(boom));
    await clock.advance('6s');
    await call();
    expect(command().state).toBe('closed');
    await repeat(1, () => call(boom));
    expect(command().state).toBe('open');
  });

  it.each([29, 57, 58])('compares %i%% exactly', async (rate) => {
    for (const [failures, state] of [
      [rate - 1, 'closed'],
      [rate, 'open'],
    ] as const) {
      const { call, command } = await circuit({
        circuitBreaker: { minimumCalls: 100, failureRate: rate },
      });
      await repeat(100 - failures, () => call());
      await repeat(failures, () => call(boom));
      expect(command().state).toBe(state);
    }
  });

  it('forgets failures that have left the window', async () => {
    const { call, command, clock } = await circuit({ circuitBreaker: { minimumCalls: 2 } });
    for (let minute = 0; minute < 60; minute++) {
      await repeat(1, () => call(boom));
      await clock.advance('1m');
    }
    expect(command().state).toBe('closed');
    await repeat(1, () => call(boom));
    await clock.advance(8900);
    await repeat(1, () => call(boom));
    expect(command().state).toBe('open');
  });

  it('counts failures that a fallback answered', async () => {
    const { call, command } = await circuit({ fallback: () => 'spare' });
    await repeat(31, () => call(boom));
    expect(counted(command())).toEqual({ failure: 5, shortCircuited: 26, fallbackSuccess: 31 });
  });

  it('refuses at once, saying when to come back', async () => {
    const { call, clock } = await circuit();
    await repeat(5, () => call(boom));
    await clock.advance('2s');
    const work = vi.fn();
    const error = await errorOf(call(work));
    expect(error).toBeInstanceOf(CircuitOpenError);
    expect(error).toMatchObject({
      code: 'CIRCUIT_OPEN',
      key: 'dep',
      started: false,
      retryAfter: 3000,
    });
    expect(work).not.toHaveBeenCalled();
  });

  it('short-circuits the queued calls', async () => {
    const { call, clock, command } = await circuit({
      circuitBreaker: { minimumCalls: 1 },
      bulkhead: { maxConcurrent: 1 },
    });
    const work = vi.fn();
    track(call(() => clock.sleep(10).then(boom)));
    const queued = [track(call(work)), track(call(work))];
    await clock.advance(10);
    expect(queued.map(({ error }) => error.code)).toEqual(['CIRCUIT_OPEN', 'CIRCUIT_OPEN']);
    expect(work).not.toHaveBeenCalled();
    expect(command().stats()).toMatchObject({ active: 0, queued: 0 });
  });

  it('never happens with the circuit off', async () => {
    const { call, command } = await circuit({ circuitBreaker: false });
    await repeat(50, () => call(boom));
    expect(counted(command())).toEqual({ failure: 50 });
  });
});

describe('half-open', () => {
  it('shows without traffic, and lets one call of fifty through', async () => {
    const { call, command, clock } = await halfOpen();
    expect(command().state).toBe('half-open');
    const work = vi.fn(() => clock.sleep(10));
    const calls = Array.from({ length: 50 }, () => track(call(work)));
    await clock.advance(0);
    expect(calls.filter(({ error }) => error?.code === 'CIRCUIT_OPEN')).toHaveLength(49);
    await clock.advance(10);
    expect([work.mock.calls.length, command().state]).toEqual([1, 'closed']);
  });

  it('closes with an empty window', async () => {
    const { call, command } = await halfOpen();
    await call();
    await repeat(4, () => call(boom));
    expect(command().state).toBe('closed');
  });

  it('reopens on a failed trial after a quiet period, and still recovers', async () => {
    const { call, command, clock } = await halfOpen();
    await clock.advance('1m');
    await repeat(1, () => call(boom));
    expect(command().state).toBe('open');
    await clock.advance('5s');
    await call();
    expect(command().state).toBe('closed');
  });

  it('passes the turn on from an ignored or a cancelled trial', async () => {
    const { call, command } = await halfOpen();
    const missing = new NotFoundException();
    expect(await errorOf(call(() => Promise.reject(missing)))).toBe(missing);
    const controller = new AbortController();
    const cancelled = call(never, { signal: controller.signal });
    controller.abort('gone');
    expect(await errorOf(cancelled)).toBe('gone');
    expect(command().state).toBe('half-open');
    expect(await call()).toBe('ok');
  });

  it('passes the turn on from a trial that the bulkhead refuses', async () => {
    const { call, command, clock } = await circuit({
      circuitBreaker: { minimumCalls: 1, openFor: 100 },
      bulkhead: { maxConcurrent: 1, maxQueue: 0 },
    });
    track(call(() => clock.sleep(1500)));
    await clock.advance(1100);
    expect((await errorOf(call())).code).toBe('BULKHEAD_FULL');
    await clock.advance(400);
    await call();
    expect(command().state).toBe('closed');
  });

  it('writes off a hanging trial that has no timeout, and the first verdict decides', async () => {
    const { call, command, clock } = await halfOpen({ timeout: false });
    track(call(() => clock.sleep('6s').then(boom)));
    await clock.advance(4999);
    expect((await errorOf(call())).code).toBe('CIRCUIT_OPEN');
    await clock.advance(1);
    await call();
    await clock.advance('1s');
    expect(command().state).toBe('closed');
  });

  it.each([
    ['succeeds', () => 'late'],
    ['fails', boom],
  ])('ignores a call from before the opening that %s', async (_, end) => {
    const { call, command, clock } = await circuit({ timeout: '1m' });
    track(call(() => clock.sleep('6s').then<unknown>(end)));
    await repeat(5, () => call(boom));
    await clock.advance('5s');
    track(call(never));
    await clock.advance('1s');
    expect(command().state).toBe('half-open');
    expect((await errorOf(call())).code).toBe('CIRCUIT_OPEN');
  });

  it('has all its slots after many short circuits', async () => {
    const { call, clock } = await circuit({ bulkhead: { maxConcurrent: 10, maxQueue: 0 } });
    await repeat(105, () => call(boom));
    await clock.advance('5s');
    await call();
    const calls = Array.from({ length: 10 }, () => call(async () => 'ok'));
    expect(await Promise.all(calls)).toEqual(Array(10).fill('ok'));
  });
});

describe('an operator', () => {
  it('holds the circuit open until released', async () => {
    const { call, command, clock } = await circuit();
    await call();
    command().force('open');
    await clock.advance('1h');
    expect([command().state, command().forced]).toEqual(['open', 'open']);
    expect((await errorOf(call())).code).toBe('CIRCUIT_OPEN');
    command().force(undefined);
    expect([await call(), command().forced]).toEqual(['ok', undefined]);
  });

  it('holds it closed, whatever fails', async () => {
    const { call, command } = await circuit();
    await repeat(5, () => call(boom));
    command().force('closed');
    await repeat(20, () => call(boom));
    expect([command().state, counted(command())]).toEqual(['closed', { failure: 25 }]);
  });

  it('forces for a while', async () => {
    const { call, command, clock } = await circuit();
    await call();
    command().force('open', { for: '30m' });
    await clock.advance('29m');
    expect(command().state).toBe('open');
    await clock.advance('1m');
    expect(command().state).toBe('closed');
  });

  it('forces through the options', async () => {
    const { call, command } = await circuit({ circuitBreaker: { force: 'open' } });
    expect((await errorOf(call())).code).toBe('CIRCUIT_OPEN');
    expect(command().forced).toBe('open');
  });

  it('resets the circuit and its window', async () => {
    const { call, command } = await circuit();
    await repeat(5, () => call(boom));
    command().reset();
    await repeat(4, () => call(boom));
    expect(command().state).toBe('closed');
  });

  it('reconfigures without losing the window or the state', async () => {
    const { call, command } = await circuit();
    await repeat(4, () => call(boom));
    command().configure({ circuitBreaker: { window: '20s' } });
    await repeat(1, () => call(boom));
    command().configure({ timeout: 50 });
    expect(command().state).toBe('open');
  });
});
