import { Injectable } from '@nestjs/common';
import { currentCall, Resilient } from 'nestjs-breakwater';
import { concatMap, lastValueFrom, Observable, range, take, toArray } from 'rxjs';
import { describe, expect, it } from 'vitest';
import { startContext } from '../support/app.js';
import { boom, track } from './helpers.js';

@Injectable()
class Pages {
  @Resilient()
  all(load: (page: number) => Promise<unknown>): Observable<unknown> {
    return range(1, 4).pipe(concatMap(load));
  }
}

async function startPages() {
  const context = await startContext({ providers: [Pages] });
  const collect = (load: (page: number) => Promise<unknown>) =>
    lastValueFrom(context.app.get(Pages).all(load).pipe(toArray()));
  return { ...context, collect };
}

describe('after its first value, a stream', () => {
  it('starts no write once the call around it has timed out', async () => {
    const { resilience, clock, collect } = await startPages();
    const written: number[] = [];
    const write = (page: number) =>
      resilience.run({ key: 'write', timeout: 150 }, () => (written.push(page), clock.sleep(100)));
    const outer = track(resilience.run({ key: 'outer', timeout: 150 }, () => collect(write)));
    await clock.advance(1000);
    expect([outer.error.code, written]).toEqual(['TIMEOUT', [1, 2]]);
  });

  it('keeps its fallbacks out of the cache around it', async () => {
    const { resilience, collect } = await startPages();
    const cached = (failing: number) =>
      resilience.run({ key: 'outer', cache: { keyBy: () => 'all', ttl: '1h' } }, () =>
        collect((page) =>
          resilience.run({ key: 'page', fallback: () => 0 }, async () =>
            page === failing ? boom() : page,
          ),
        ),
      );
    expect(await cached(2)).toEqual([1, 0, 3, 4]);
    expect(await cached(0)).toEqual([1, 2, 3, 4]);
  });

  it('belongs to the call around it only until it ends', async () => {
    const { app, resilience, clock } = await startPages();
    const keys: unknown[] = [];
    const load = async () => {
      keys.push(currentCall()?.key);
      void clock.sleep(10).then(() => keys.push(currentCall()?.key));
    };
    const outer = resilience.run({ key: 'outer' }, async () => {
      await lastValueFrom(app.get(Pages).all(load).pipe(take(2)));
      await clock.sleep(20);
    });
    await clock.advance(20);
    await outer;
    expect(keys).toEqual(['Pages.all', 'outer', undefined, undefined]);
  });
});
