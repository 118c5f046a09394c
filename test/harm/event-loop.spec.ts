import { Injectable } from '@nestjs/common';
import { currentCall, Resilient } from 'nestjs-breakwater';
import {
  count,
  EMPTY,
  expand,
  firstValueFrom,
  from,
  lastValueFrom,
  Observable,
  of,
  range,
  take,
  toArray,
} from 'rxjs';
import { expect, it } from 'vitest';
import { startContext } from '../support/app.js';

const open = { circuitBreaker: { force: 'open' } } as const;

@Injectable()
class Instant {
  @Resilient() async healthy() {}
  @Resilient(open) async refused() {}
  @Resilient({ ...open, fallback: () => {} }) async fallsBack() {}
  @Resilient({ cache: { keyBy: () => 1, ttl: '1h' } }) async cached() {}
  @Resilient() stream(): Observable<number> {
    return of(1);
  }
  @Resilient(open) refusedStream(): Observable<number> {
    return of(1);
  }
  @Resilient({ ...open, fallback: () => of(1, 2, 3) }) listFallback(): Observable<number> {
    return of(1);
  }
  @Resilient({ cache: { keyBy: () => 1, ttl: '1h' } }) cachedList(): Observable<number> {
    return of(1, 2, 3);
  }
  @Resilient() list(): Observable<number> {
    return of(1, 2, 3);
  }
  @Resilient() endless(): Observable<number> {
    return range(0, Infinity);
  }
}

const CALLS: Record<string, (instant: Instant) => Promise<unknown>> = {
  successes: (instant) => instant.healthy(),
  refusals: (instant) => instant.refused().catch(() => {}),
  fallbacks: (instant) => instant.fallsBack(),
  'cache hits': (instant) => instant.cached(),
  streams: (instant) => firstValueFrom(instant.stream()),
  'streams of several values': (instant) => lastValueFrom(instant.list()),
  'fallbacks of several values': (instant) => firstValueFrom(instant.listFallback()),
  'cached streams': (instant) => firstValueFrom(instant.cachedList()),
  'refused streams': (instant) => firstValueFrom(instant.refusedStream()).catch(() => {}),
};

it.each(Object.keys(CALLS))('a loop over %s lets the event loop turn', async (kind) => {
  const { app } = await startContext({ providers: [Instant] });
  const loop = { turned: false, calls: 0 };
  setImmediate(() => (loop.turned = true));
  while (!loop.turned && loop.calls++ < 5000) await CALLS[kind]!(app.get(Instant));
  expect(loop.turned).toBe(true);
});

it("a polling loop gets its outer call's fallback on time", async () => {
  const { app, resilience } = await startContext({ providers: [Instant], realTime: true });
  const job = { done: false };
  const poll = async () => {
    while (!job.done) await app.get(Instant).fallsBack();
  };
  expect(await resilience.run({ key: 'poll', timeout: 20, fallback: () => 'spare' }, poll)).toBe(
    'spare',
  );
  job.done = true;
});

it('an endless synchronous stream can still be stopped while answers are held back', async () => {
  const { app } = await startContext({ providers: [Instant] });
  const firstThree = () => firstValueFrom(app.get(Instant).endless().pipe(take(3), toArray()));
  expect(await Promise.all(Array.from({ length: 1200 }, firstThree))).toEqual(
    Array.from({ length: 1200 }, () => [0, 1, 2]),
  );
});

it('a subscriber that calls again on each fallback does not overflow the stack', async () => {
  const { app } = await startContext({ providers: [Instant] });
  const page = () => app.get(Instant).listFallback().pipe(take(1));
  const pages = page().pipe(expand((_, index) => (index < 1999 ? page() : EMPTY)));
  expect(await lastValueFrom(pages.pipe(count()))).toBe(2000);
});

it('a method can recurse as deep as it could unprotected', async () => {
  const { resilience } = await startContext();
  const last = () =>
    resilience.run({ key: 'last', ...open, fallback: () => 'spare' }, () => 'real');
  const page = (left: number): Promise<unknown> =>
    resilience.run({ key: 'page' }, async (call) => {
      await Promise.resolve();
      return left > 0 ? page(left - 1) : [call.remaining(), await last()];
    });
  expect(await page(20_000)).toEqual([1000, 'spare']);
});

it('an unsubscribed stream leaves its Promises an aborted signal, and no chain', async () => {
  const seen: unknown[] = [];
  @Injectable()
  class Poller {
    @Resilient() poll(then: () => void): Observable<unknown> {
      return from(Promise.resolve().then(() => (seen.push(currentCall()?.signal.aborted), then())));
    }
  }
  const { app } = await startContext({ providers: [Poller] });
  await new Promise<void>((resolve) => {
    const next = () =>
      seen.length < 20_000 ? app.get(Poller).poll(next).subscribe().unsubscribe() : resolve();
    next();
  });
  expect(new Set(seen)).toEqual(new Set([true]));
});
