import { NotFoundException } from '@nestjs/common';
import { describe, expect, it } from 'vitest';
import { down, startCommand, times } from './support.js';

const ok = () => 'ok';

describe('slowCall', () => {
  const policy = {
    timeout: '2s',
    circuitBreaker: { minimumCalls: 10, slowCall: { duration: 100, rate: 50 } },
  };

  it('lets slow calls answer, and then opens', async () => {
    const { call, clock, taking, command, stats } = await startCommand(policy);
    const results = times(10, () => call(taking(300)));
    await clock.advance(300);
    expect(results.map(({ value }) => value)).toEqual(times(10, ok));
    expect(command().state).toBe('open');
    expect(stats().activity.slowCalls).toBe(10);
  });

  it('stays closed below the rate', async () => {
    const { call, clock, taking, command } = await startCommand(policy);
    times(10, (index) => call(taking(index < 4 ? 300 : 99)));
    await clock.advance(300);
    expect(command().state).toBe('closed');
  });

  it('does not count time in the queue', async () => {
    const { call, clock, taking, stats } = await startCommand({
      ...policy,
      bulkhead: { maxConcurrent: 1 },
    });
    times(10, () => call(taking(50)));
    await clock.advance(500);
    expect(stats()).toMatchObject({ counts: { success: 10 }, activity: { slowCalls: 0 } });
  });

  it('does not count a stalled event loop', async () => {
    const { call, clock, taking, command } = await startCommand(policy);
    times(10, () => call(taking(20)));
    clock.stall(500);
    await clock.advance(50);
    expect(command().stats().counts.success).toBe(10);
    expect(command().state).toBe('closed');
  });

  it('reopens after a slow trial, and closes after a quick one', async () => {
    const { call, settle, clock, taking, command } = await startCommand(policy);
    times(10, () => call(taking(300)));
    await clock.advance('6s');
    expect((await settle(taking(300))).value).toBe('ok');
    expect(command().state).toBe('open');
    await clock.advance('5s');
    await settle(ok);
    expect(command().state).toBe('closed');
  });
});

describe('consecutiveFailures', () => {
  it('opens on thin traffic; only a success breaks the run', async () => {
    const { settle, clock, command } = await startCommand({
      circuitBreaker: { consecutiveFailures: 3 },
    });
    const missing = () => Promise.reject(new NotFoundException());
    for (const work of [down, down, ok, down, missing, down]) {
      await settle(work);
      await clock.advance('1m');
    }
    expect(command().state).toBe('closed');
    await settle(down);
    expect(command().state).toBe('open');
    command().reset();
    await settle(down);
    expect(command().state).toBe('closed');
  });
});

describe('recovery', () => {
  it('admits trialCalls trials, and needs them all to succeed', async () => {
    const { call, settle, clock, taking, command } = await startCommand({
      circuitBreaker: { minimumCalls: 1, trialCalls: 3 },
    });
    await settle(down);
    await clock.advance('5s');
    const results = times(5, (index) => call(taking(10 + index * 10, index === 2 ? down : ok)));
    await clock.advance(25);
    expect(results.map(({ value, error }) => value ?? error?.code)).toEqual([
      'ok',
      'ok',
      undefined,
      'CIRCUIT_OPEN',
      'CIRCUIT_OPEN',
    ]);
    expect(command().state).toBe('half-open');
    await clock.advance(5);
    expect(command().state).toBe('open');
    await clock.advance('5s');
    for (let trial = 0; trial < 3; trial++) await settle(ok);
    expect(command().state).toBe('closed');
  });

  it('doubles the open period up to maxOpenFor, and starts over after closing', async () => {
    const { settle, clock } = await startCommand({
      circuitBreaker: { minimumCalls: 1, openFor: '1s', maxOpenFor: '5s' },
    });
    const periods: number[] = [];
    const failAndWait = async () => {
      await settle(down);
      periods.push((await settle(ok)).error.retryAfter);
      await clock.advance(periods.at(-1)!);
    };
    for (let round = 0; round < 5; round++) await failAndWait();
    await settle(ok);
    await failAndWait();
    expect(periods).toEqual([1000, 2000, 4000, 5000, 5000, 1000]);
  });
});

describe('observeOnly', () => {
  it('reports what it would do, refuses nothing, and can be armed live', async () => {
    const { call, settle, clock, taking, command, stats, logs } = await startCommand({
      circuitBreaker: { minimumCalls: 1, observeOnly: true },
      bulkhead: { maxConcurrent: 1 },
    });
    call(taking(10, down));
    const queued = call(ok);
    await clock.advance(10);
    expect([queued.value, (await settle(ok)).value]).toEqual(['ok', 'ok']);
    expect(command().state).toBe('open');
    expect(stats()).toMatchObject({ counts: { shortCircuited: 0 }, activity: { wouldRefuse: 1 } });
    expect(logs.join()).toContain('observing only');
    command().configure({ circuitBreaker: { observeOnly: false } });
    expect((await settle(ok)).error.code).toBe('CIRCUIT_OPEN');
  });
});
