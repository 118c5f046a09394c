import { Injectable, NotFoundException } from '@nestjs/common';
import {
  CircuitOpenError,
  currentCall,
  RemoteCallError,
  Resilient,
  ResilientCommand,
  type CallContext,
} from 'nestjs-breakwater';
import { AsyncLocalStorage } from 'node:async_hooks';
import { concat, defer, lastValueFrom, NEVER, Observable, of, throwError, toArray } from 'rxjs';
import { describe, expect, it, vi } from 'vitest';
import { startContext } from '../support/app.js';
import { down, hang, startCommand, times, watch } from './support.js';

const failingOnce = ({ attempt }: CallContext) => (attempt === 1 ? down() : 'ok');

describe('retry', () => {
  it('backs off exponentially with jitter up to maxDelay, and throws the last error', async () => {
    const { settle, clock, stats } = await startCommand({
      timeout: '10s',
      retry: { attempts: 5, delay: 100, maxDelay: 400 },
    });
    const starts: number[] = [];
    const errors = times(5, (index) => new Error(`attempt ${index + 1}`));
    const result = await settle(({ attempt }) => {
      starts.push(clock.now());
      throw errors[attempt - 1];
    });
    expect(result.error).toBe(errors[4]);
    [100, 200, 400, 400].forEach((ceiling, index) => {
      const gap = starts[index + 1]! - starts[index]!;
      expect(gap).toBeGreaterThanOrEqual(ceiling / 2);
      expect(gap).toBeLessThan(ceiling);
    });
    expect(stats()).toMatchObject({
      counts: { failure: 1 },
      activity: { attempts: 5, retries: 4 },
    });
  });

  it('gives the circuit one result for each call', async () => {
    const { settle, command } = await startCommand({
      retry: true,
      circuitBreaker: { consecutiveFailures: 2 },
    });
    await settle(down);
    expect(command().state).toBe('closed');
    await settle(down);
    expect(command().state).toBe('open');
  });

  it.each([
    ['an ignored error', new NotFoundException(), true],
    ["a nested command's refusal", new CircuitOpenError('inner', 0), true],
    ['what retryIf turns down', new Error(), { retryIf: () => false }],
    ['when retryIf throws', new Error(), { retryIf: () => JSON.parse('') }],
    ['when the backoff cannot fit in the timeout', new Error(), { delay: '3s' }],
    ['when Retry-After cannot fit', new RemoteCallError('it', { retryAfter: 1500 }), true],
  ])('does not retry %s', async (_, error, retry) => {
    const { call, clock, stats } = await startCommand({ retry });
    const result = call(() => Promise.reject(error));
    await clock.advance(0);
    expect(result.error).toBe(error);
    expect(stats().activity.attempts).toBe(1);
  });

  it.each([
    ['a client error', new RemoteCallError('it', { retryAfter: 3000 })],
    ['seconds', { response: { status: 429, headers: { 'retry-after': '3' } } }],
    ['a date', { response: { headers: { 'retry-after': 'Tue, 01 Jan 2030 00:00:03 GMT' } } }],
    [
      'a fetch reply',
      { response: new Response('', { status: 503, headers: { 'retry-after': '3' } }) },
    ],
  ])('honours Retry-After from %s', async (_, error) => {
    const { settle, clock } = await startCommand({ timeout: '5s', retry: true });
    const result = await settle(({ attempt }) =>
      attempt === 1 ? Promise.reject(error) : clock.now(),
    );
    expect(result.value).toBe(3000);
  });

  it.each([undefined, null, 'text', new Proxy({}, { get: () => JSON.parse('') })].map((x) => [x]))(
    'retries whatever was thrown (%#)',
    async (thrown) => {
      const { settle } = await startCommand({ retry: true });
      const result = await settle(({ attempt }) => (attempt === 1 ? Promise.reject(thrown) : 'ok'));
      expect(result.value).toBe('ok');
    },
  );

  it('does not retry a trial', async () => {
    const { settle, clock } = await startCommand({
      retry: true,
      circuitBreaker: { minimumCalls: 1 },
    });
    await settle(down);
    await clock.advance('5s');
    expect((await settle(failingOnce)).error.message).toBe('down');
  });

  it('still retries while the circuit only observes', async () => {
    const { settle, clock } = await startCommand({
      retry: true,
      circuitBreaker: { minimumCalls: 1, observeOnly: true },
    });
    await settle(down);
    expect((await settle(failingOnce)).value).toBe('ok');
    await clock.advance('5s');
    expect((await settle(failingOnce)).value).toBe('ok');
  });

  it('stops when the circuit opens during a backoff', async () => {
    const { call, clock, command, stats } = await startCommand({ retry: true });
    const result = call(failingOnce);
    await clock.advance(10);
    command().force('open');
    await clock.advance(100);
    expect(result.error.message).toBe('down');
    expect(stats().activity.attempts).toBe(1);
  });

  it('stops when the caller cancels, during a backoff or from retryIf', async () => {
    const [first, second] = [new AbortController(), new AbortController()];
    const retryIf = (error: Error) => (error.message === 'abort' && second.abort(), true);
    const { call, clock, stats } = await startCommand({ retry: { retryIf } });
    call(down, { signal: first.signal });
    call(() => Promise.reject(new Error('abort')), { signal: second.signal });
    await clock.advance(10);
    first.abort();
    await clock.advance('1s');
    expect(stats()).toMatchObject({ counts: { cancelled: 2 }, activity: { attempts: 2 } });
    expect(clock.pendingTimers).toBe(0);
  });

  it("goes on past the outer call's deadline", async () => {
    const { resilience, clock } = await startContext();
    const result = watch(
      resilience.run({ key: 'outer', timeout: 40 }, () =>
        resilience.run({ key: 'inner', retry: true }, failingOnce),
      ),
    );
    await clock.advance(100);
    expect(result.error.code).toBe('TIMEOUT');
    expect(resilience.command('inner').stats().counts.success).toBe(1);
  });

  it('holds no slot during a backoff', async () => {
    const { call, clock } = await startCommand({
      retry: true,
      bulkhead: { maxConcurrent: 1, maxQueue: 0 },
    });
    const retried = call(failingOnce);
    await clock.advance(10);
    const other = call(() => 'other');
    await clock.advance(100);
    expect([retried.value, other.value]).toEqual(['ok', 'other']);
  });

  it('gives the real error when the rate limit refuses the retry', async () => {
    const { settle, stats } = await startCommand({ retry: true, rateLimit: { limit: 1 } });
    expect((await settle(failingOnce)).error.message).toBe('down');
    expect(stats().counts).toMatchObject({ failure: 1, rejected: 0 });
  });

  it('aborts an attempt at attemptTimeout, and gives the next its own signal', async () => {
    const { settle, taking, stats } = await startCommand({ retry: { attemptTimeout: 100 } });
    const signals: AbortSignal[] = [];
    const result = await settle((call) => {
      signals.push(call.signal);
      return taking(call.attempt === 1 ? 5000 : 10, () => call.remaining())(call);
    });
    expect(result.value).toBeCloseTo(90);
    expect(signals.map((signal) => signal.aborted)).toEqual([true, false]);
    expect(stats().counts).toMatchObject({ success: 1, timeout: 0 });
  });

  it('does not pass the cap when a timed-out attempt runs on', async () => {
    const { settle, stats } = await startCommand({
      retry: { attemptTimeout: 100 },
      bulkhead: { maxConcurrent: 1 },
    });
    expect((await settle(hang)).error.code).toBe('TIMEOUT');
    expect(stats()).toMatchObject({ active: 1, counts: { timeout: 1 }, activity: { attempts: 1 } });
  });

  it('gives an attempt back the time of a stall', async () => {
    const { call, clock, taking } = await startCommand({ retry: { attemptTimeout: 100 } });
    const result = call((context) => taking(320, () => context.attempt)(context));
    await clock.advance(30);
    clock.stall(270);
    await clock.advance(50);
    expect(result.value).toBe(1);
  });

  it("runs every attempt in its caller's context", async () => {
    const { call, clock } = await startCommand({ retry: { attemptTimeout: 50 } });
    const user = new AsyncLocalStorage<number>();
    const results = times(3, (id) =>
      user.run(id, () =>
        call(({ attempt }) => [hang, down, () => user.getStore()][attempt - 1]!()),
      ),
    );
    await clock.advance(500);
    expect(results.map(({ value }) => value)).toEqual([0, 1, 2]);
  });

  it('subscribes again to an Observable, but never after a value', async () => {
    const failure = throwError(() => new Error('down'));
    @Injectable()
    class Feed {
      @Resilient({ retry: true })
      read(): Observable<number> {
        const { attempt } = currentCall()!;
        return attempt === 1 ? failure : concat(of(attempt), failure);
      }
    }
    const { app, clock } = await startContext({ providers: [Feed] });
    const seen: unknown[] = [];
    app
      .get(Feed)
      .read()
      .subscribe({ next: (value) => seen.push(value), error: (error) => seen.push(error.message) });
    await clock.advance('1s');
    expect(seen).toEqual([2, 'down']);
  });

  it('retries a command class, and falls back once', async () => {
    class Query extends ResilientCommand<string> {
      readonly options = { retry: { attempts: 2 } };
      run = vi.fn(down);
      override fallback = vi.fn(() => 'fallback');
    }
    const { resilience, clock } = await startContext();
    const query = new Query();
    const result = watch(resilience.execute(query));
    await clock.advance('1s');
    expect(result.value).toBe('fallback');
    expect(query.run).toHaveBeenCalledTimes(2);
    expect(query.fallback).toHaveBeenCalledTimes(1);
  });

  it('takes values from the defaults but is turned on only by the command', async () => {
    const { settle, command, stats } = await startCommand(
      {},
      { defaults: { retry: { attempts: 4 } } },
    );
    await settle(down);
    expect(stats().activity.attempts).toBe(1);
    command().configure({ retry: true });
    await settle(down);
    expect(stats().activity.attempts).toBe(5);
  });
});

describe('the budget', () => {
  it("allows a fifth of the group's calls plus ten, and renews", async () => {
    const { call, settle, clock } = await startCommand({
      group: 'shared',
      retry: true,
      circuitBreaker: false,
    });
    const work = vi.fn(down);
    const results = times(100, (index) => call(work, { key: index % 2 ? 'it' : 'other' }));
    await clock.advance('1s');
    expect(work).toHaveBeenCalledTimes(130);
    expect(results.every(({ error }) => error.message === 'down')).toBe(true);
    expect((await settle(failingOnce, { key: 'apart', group: 'apart' })).value).toBe('ok');
    await clock.advance('10s');
    expect((await settle(failingOnce)).value).toBe('ok');
  });

  it('caps hedges too', async () => {
    const { call, clock, taking, stats } = await startCommand({ hedge: { after: 10 } });
    times(100, () => call(taking(100)));
    await clock.advance(200);
    expect(stats().activity).toMatchObject({ hedges: 30, overBudget: 70 });
  });
});

describe('hedge', () => {
  it.each([
    ['the hedge', [500, 20], 2],
    ['the first attempt', [60, 500], 1],
  ])('answers with %s when it is quicker, and aborts the other', async (_, durations, winner) => {
    const { call, clock, taking, stats } = await startCommand({ hedge: { after: 50 } });
    const signals: AbortSignal[] = [];
    const result = call((context) => {
      signals.push(context.signal);
      return taking(durations[context.attempt - 1]!, () => context.attempt)(context);
    });
    await clock.advance(70);
    expect(result.value).toBe(winner);
    expect(signals.map((signal) => signal.aborted)).toEqual([winner !== 1, winner !== 2]);
    expect(stats()).toMatchObject({ active: 0, counts: { success: 1, cancelled: 0 } });
  });

  it('waits for the other attempt when one fails, unless the error is ignored', async () => {
    const { settle, taking, clock } = await startCommand({ hedge: { after: 50 } });
    const hedgeThrowing = (error: Error) => (call: CallContext) =>
      call.attempt === 1 ? taking(200)(call) : Promise.reject(error);
    expect((await settle(hedgeThrowing(new Error()))).value).toBe('ok');
    expect((await settle(hedgeThrowing(new NotFoundException()))).error.status).toBe(404);
    expect(clock.now()).toBe(250);
  });

  it('aborts both attempts at the timeout', async () => {
    const { settle, taking, stats } = await startCommand({ hedge: { after: 50 } });
    expect((await settle(taking(5000))).error.code).toBe('TIMEOUT');
    expect(stats()).toMatchObject({ active: 0, counts: { timeout: 1 }, activity: { attempts: 2 } });
  });

  it.each([
    ['the bulkhead is full', { bulkhead: { maxConcurrent: 1 } }],
    ['the rate limit is reached', { rateLimit: { limit: 1, maxWait: '5s' } }],
  ])('is skipped when %s', async (_, policy) => {
    const { settle, taking, stats } = await startCommand({ hedge: { after: 50 }, ...policy });
    expect((await settle(taking(200))).value).toBe('ok');
    expect(stats().activity).toMatchObject({ attempts: 1, hedges: 0 });
  });

  it('is skipped for a trial', async () => {
    const { settle, taking, clock, stats } = await startCommand({
      hedge: { after: 50 },
      circuitBreaker: { minimumCalls: 1 },
    });
    await settle(down);
    await clock.advance('5s');
    expect((await settle(taking(200))).value).toBe('ok');
    expect(stats().activity.hedges).toBe(0);
  });

  it("with 'p95', starts only once there is a history, and only for stragglers", async () => {
    const { settle, taking, stats } = await startCommand({ hedge: { after: 'p95' } });
    for (let call = 0; call < 20; call++) await settle(taking(100));
    await settle(taking(80));
    expect(stats().activity.hedges).toBe(0);
    await settle(taking(150));
    expect(stats().activity.hedges).toBe(1);
  });

  it('counts toward retry.attempts', async () => {
    const { settle, taking, stats } = await startCommand({ hedge: { after: 10 }, retry: true });
    await settle(taking(50, down));
    expect(stats().activity).toMatchObject({ attempts: 3, hedges: 1, retries: 1 });
  });

  it("streams the winner in the caller's context and unsubscribes the loser", async () => {
    const user = new AsyncLocalStorage<string>();
    const teardown = vi.fn();
    @Injectable()
    class Feed {
      @Resilient({ hedge: { after: 50 } })
      read(): Observable<unknown> {
        return currentCall()!.attempt === 1
          ? new Observable(() => teardown)
          : defer(() => of(user.getStore(), 'more'));
      }

      @Resilient({ hedge: { after: 50 } })
      silent(): Observable<unknown> {
        return NEVER;
      }
    }
    const { app, clock, resilience } = await startContext({ providers: [Feed] });
    const feed = app.get(Feed);
    const result = user.run('ann', () => watch(lastValueFrom(feed.read().pipe(toArray()))));
    const subscription = feed.silent().subscribe();
    await clock.advance(60);
    expect(result.value).toEqual(['ann', 'more']);
    expect(teardown).toHaveBeenCalledTimes(1);
    expect(resilience.command('Feed.silent').stats().active).toBe(2);
    subscription.unsubscribe();
    expect(resilience.command('Feed.silent').stats().active).toBe(0);
  });
});
