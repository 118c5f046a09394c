import { Injectable } from '@nestjs/common';
import { currentCall, Resilient } from 'nestjs-breakwater';
import { concatMap, lastValueFrom, merge, Observable, of, range, take, toArray } from 'rxjs';
import { describe, expect, it } from 'vitest';
import { startContext } from '../support/app.js';
import { boom, never, track } from './helpers.js';

@Injectable()
class Pages {
  @Resilient()
  all(load: (page: number) => Promise<unknown>): Observable<unknown> {
    return range(1, 4).pipe(concatMap(load));
  }

  @Resilient()
  beside(start: () => Promise<unknown>): Observable<unknown> {
    return merge(start(), of('first'));
  }
}

async function startPages() {
  const context = await startContext({ providers: [Pages] });
  const collect = (load: (page: number) => Promise<unknown>) =>
    lastValueFrom(context.app.get(Pages).all(load).pipe(toArray()));
  return { ...context, collect };
}

describe('after its first value, a stream', () => {
  it('goes on with its writes when the call around it times out', async () => {
    const { resilience, clock, collect } = await startPages();
    const written: number[] = [];
    const write = (page: number) =>
      resilience.run({ key: 'write', timeout: 150 }, () => (written.push(page), clock.sleep(100)));
    const outer = track(resilience.run({ key: 'outer', timeout: 150 }, () => collect(write)));
    await clock.advance(1000);
    expect([outer.error.code, written]).toEqual(['TIMEOUT', [1, 2, 3, 4]]);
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

  it('leaves what it has in flight alone once it has ended by itself', async () => {
    const { app, resilience, clock } = await startPages();
    const audit = () => resilience.run({ key: 'audit' }, () => clock.sleep(200));
    track(
      resilience.run({ key: 'outer', timeout: 100 }, () =>
        lastValueFrom(app.get(Pages).beside(audit).pipe(take(1))).then(never),
      ),
    );
    await clock.advance(200);
    expect(resilience.command('audit').stats().counts.success).toBe(1);
  });

  it('belongs to the call around it', async () => {
    const { resilience, collect } = await startPages();
    const keys = await resilience.run({ key: 'outer' }, () =>
      collect(async () => currentCall()?.key),
    );
    expect(keys).toEqual(['Pages.all', 'outer', 'outer', 'outer']);
  });
});
