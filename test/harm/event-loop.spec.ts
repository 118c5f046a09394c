import { Injectable } from '@nestjs/common';
import { Resilient } from 'nestjs-breakwater';
import { firstValueFrom, Observable, of, range, take, toArray } from 'rxjs';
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
