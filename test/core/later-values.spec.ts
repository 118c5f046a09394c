import { HttpService } from '@nestjs/axios';
import { Controller, Get, Injectable } from '@nestjs/common';
import { currentCall, Resilient } from 'nestjs-breakwater';
import { concatMap, lastValueFrom, merge, Observable, of, range, take, toArray } from 'rxjs';
import { describe, expect, it } from 'vitest';
import { expectSoon, loopbackHttp, startUpstream } from '../http/support.js';
import { startApp, startContext } from '../support/app.js';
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
  const context = await startContext({ imports: [loopbackHttp()], providers: [Pages] });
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

  it('lets the fallback of a call that was already in flight answer', async () => {
    const { app, resilience, clock } = await startPages();
    const slow = () => resilience.run({ key: 'slow', fallback: () => 'fallback' }, never);
    const outer = track(
      resilience.run({ key: 'outer', timeout: 100 }, () =>
        lastValueFrom(app.get(Pages).beside(slow)),
      ),
    );
    await clock.advance(100);
    expect(outer.value).toBe('fallback');
  });

  it('aborts a request that was already in flight, and then lets compensation out', async () => {
    const { app, resilience, clock } = await startPages();
    const { url, seen } = await startUpstream(
      (response, request) => request.url === '/undo' && response.end(),
    );
    const paths = () => seen.map((request) => request.url);
    const post = (path: string) => app.get(HttpService).axiosRef.post(url + path);
    const outer = track(
      resilience.run({ key: 'outer', timeout: 100 }, () =>
        lastValueFrom(app.get(Pages).beside(() => post('/hang'))).catch(() => post('/undo')),
      ),
    );
    await expectSoon(paths).toEqual(['/hang']);
    await clock.advance(100);
    await expectSoon(paths).toEqual(['/hang', '/undo']);
    expect(outer.error.code).toBe('TIMEOUT');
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

  it("is no longer cut by its request's deadline", async () => {
    @Controller()
    class Routes {
      constructor(private readonly pages: Pages) {}
      @Resilient() async timeLeft() {
        return currentCall()?.remaining();
      }
      @Get() get() {
        return this.pages.all(() => this.timeLeft()).pipe(take(2), toArray());
      }
    }
    const { url } = await startApp('express', {
      controllers: [Routes],
      providers: [Pages],
      options: { inbound: { deadline: true } },
    });
    const response = await fetch(url, { headers: { 'x-request-timeout': '300' } });
    expect(await response.json()).toEqual([300, 1000]);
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
