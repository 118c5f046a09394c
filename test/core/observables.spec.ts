import { Injectable } from '@nestjs/common';
import { currentCall, Resilient } from 'nestjs-breakwater';
import {
  concat,
  EMPTY,
  defer,
  firstValueFrom,
  generate,
  isObservable,
  lastValueFrom,
  NEVER,
  Observable,
  of,
  Subject,
  take,
  throwError,
  toArray,
} from 'rxjs';
import { describe, expect, it, vi } from 'vitest';
import { startContext } from '../support/app.js';
import { counted, errorOf, never, track } from './helpers.js';

const all = (source: Observable<unknown>) => lastValueFrom(source.pipe(toArray()));
const failing = throwError(() => new Error('boom'));

@Injectable()
class Feed {
  body = vi.fn((source: any) => source);
  spare: any = of('spare', 'more');

  @Resilient({ timeout: 100, fallback: 'fallback', bulkhead: { maxConcurrent: 1, maxQueue: 0 } })
  read(source: Observable<unknown>): Observable<unknown> {
    return this.body(source);
  }

  // With no annotation the compiler records nothing about what this returns.
  @Resilient({ timeout: 100, fallback: 'fallback', bulkhead: { maxConcurrent: 1 } })
  unknown(result: any) {
    return this.body(result);
  }

  @Resilient({ returns: 'observable' })
  told(source: Observable<unknown>) {
    return this.body(source);
  }

  fallback() {
    return this.spare;
  }
}

async function start() {
  const { app, resilience, clock } = await startContext({ providers: [Feed] });
  return {
    feed: app.get(Feed),
    resilience,
    clock,
    read: resilience.command('Feed.read'),
    unknown: resilience.command('Feed.unknown'),
  };
}

describe('an Observable method', () => {
  it('is lazy, and makes one call for each subscription', async () => {
    const { feed, read } = await start();
    const [result] = [feed.read(of(1, 2, 3)), feed.told(of(1))];
    expect(feed.body).not.toHaveBeenCalled();
    expect([await all(result), await all(result)]).toEqual([
      [1, 2, 3],
      [1, 2, 3],
    ]);
    expect([feed.body.mock.calls.length, counted(read)]).toEqual([2, { success: 2 }]);
  });

  it('may be empty, or endless and synchronous', async () => {
    const { feed } = await start();
    expect(await all(feed.read(EMPTY))).toEqual([]);
    expect(
      await all(feed.read(generate({ initialState: 0, iterate: (n) => n + 1 })).pipe(take(3))),
    ).toEqual([0, 1, 2]);
  });

  it('is neither timed nor capped after its first value', async () => {
    const { feed, clock, read } = await start();
    const source = new Subject<number>();
    const result = all(feed.read(source));
    source.next(1);
    await clock.advance('1m');
    expect([await all(feed.read(of('other'))), read.stats().active]).toEqual([['other'], 0]);
    source.next(2);
    source.complete();
    expect(await result).toEqual([1, 2]);
  });

  it('has no fallback after a value', async () => {
    const { feed, read } = await start();
    expect((await errorOf(all(feed.read(concat(of(1), failing))))).message).toBe('boom');
    expect(counted(read)).toEqual({ success: 1 });
  });

  it.each([
    [of('spare', 'more'), ['spare', 'more']],
    [Promise.resolve('spare'), ['spare']],
    [['a', 'list'], [['a', 'list']]],
    [undefined, [undefined]],
  ])('falls back to %o', async (spare, expected) => {
    const { feed, read } = await start();
    feed.spare = spare;
    expect(await all(feed.read(failing))).toEqual(expected);
    expect(counted(read)).toEqual({ failure: 1, fallbackSuccess: 1 });
  });

  it('is unsubscribed once on a timeout, which frees its slot', async () => {
    const { feed, clock, read } = await start();
    const teardown = vi.fn();
    const result = all(feed.read(new Observable(() => teardown)));
    await clock.advance(100);
    expect([await result, teardown.mock.calls.length, read.stats().active]).toEqual([
      ['spare', 'more'],
      1,
      0,
    ]);
  });

  it('is cancelled by unsubscribing before a verdict, but not after', async () => {
    const { feed, read } = await start();
    const signals: AbortSignal[] = [];
    const teardown = vi.fn();
    const source = new Observable(() => (signals.push(currentCall()!.signal), teardown));
    feed.read(source).subscribe().unsubscribe();
    feed
      .read(new Observable((subscriber) => source.subscribe(subscriber) && subscriber.next(1)))
      .subscribe()
      .unsubscribe();
    expect([signals.map(({ aborted }) => aborted), teardown.mock.calls.length]).toEqual([
      [true, false],
      2,
    ]);
    expect([counted(read), read.stats().active]).toEqual([{ cancelled: 1, success: 1 }, 0]);
  });

  it('lets go of a fallback that nobody waits for', async () => {
    const { feed, read } = await start();
    const teardown = vi.fn();
    read.configure({ maxConcurrentFallbacks: 1 });
    feed.spare = new Observable(() => teardown);
    feed.read(failing).subscribe().unsubscribe();
    feed.spare = of('next');
    expect([await all(feed.read(failing)), teardown.mock.calls.length]).toEqual([['next'], 1]);
  });

  it('survives a teardown that throws', async () => {
    const { feed, clock, read } = await start();
    const result = all(
      feed.read(
        new Observable(() => () => {
          throw new Error('teardown');
        }),
      ),
    );
    await clock.advance(100);
    expect([await result, read.stats().active]).toEqual([['spare', 'more'], 0]);
  });
});

describe('a method whose declaration does not show what it returns', () => {
  it('gives a true Observable, and runs its body once for each subscription', async () => {
    const { feed, unknown } = await start();
    const result = feed.unknown(of(1, 2));
    expect([isObservable(result), 'then' in result, counted(unknown)]).toEqual([true, false, {}]);
    expect([await all(result), await all(result)]).toEqual([
      [1, 2],
      [1, 2],
    ]);
    expect([feed.body.mock.calls.length, counted(unknown)]).toEqual([2, { success: 2 }]);
  });

  it('aborts the signal that its first run read', async () => {
    const { feed, clock } = await start();
    let signal!: AbortSignal;
    feed.body.mockImplementation(() => ((signal = currentCall()!.signal), NEVER));
    track(all(feed.unknown(undefined)));
    await clock.advance(100);
    expect(signal.aborted).toBe(true);
  });

  it.each([
    ['is queued', { bulkhead: { maxConcurrent: 1 } }],
    ['has a cache', { cache: { keyBy: () => 1, ttl: '1h' } }],
  ])('is never subscribed by itself when its first call %s', async (_, options) => {
    const subscribed = vi.fn();
    @Injectable()
    class Lazy {
      @Resilient({ group: 'shared', ...options })
      stream() {
        return defer(() => (subscribed(), of('value')));
      }
      @Resilient({ group: 'shared', ...options })
      promise() {
        return Promise.resolve(subscribed('promise'));
      }
    }
    const { app, resilience, clock } = await startContext({ providers: [Lazy] });
    track(resilience.run({ key: 'busy', group: 'shared' }, () => clock.sleep(10)));
    const stream = app.get(Lazy).stream();
    void app.get(Lazy).promise();
    await clock.advance(20);
    expect(subscribed.mock.calls).toEqual([['promise']]);
    expect(await all(stream)).toEqual(['value']);
    expect(counted(resilience.command('Lazy.stream'))).toEqual({ success: 1 });
  });

  it('stays lazy when it returns another such method whose first call is queued', async () => {
    const subscribed = vi.fn();
    @Injectable()
    class Lazy {
      @Resilient() outer() {
        return this.inner();
      }
      @Resilient({ group: 'shared', bulkhead: { maxConcurrent: 1 } }) inner() {
        return defer(() => (subscribed(), of(1, 2, 3)));
      }
    }
    const { app, resilience, clock } = await startContext({ providers: [Lazy] });
    track(resilience.run({ key: 'busy', group: 'shared' }, () => clock.sleep(10)));
    const stream = app.get(Lazy).outer();
    await clock.advance(20);
    expect(subscribed).not.toHaveBeenCalled();
    expect(await all(stream)).toEqual([1, 2, 3]);
  });

  it('gives a true Promise', async () => {
    const { feed, clock } = await start();
    const result = feed.unknown(never());
    expect(result).toBeInstanceOf(Promise);
    await clock.advance(100);
    expect(await result).toBe('more');
  });

  it('can be piped or awaited when its very first call is refused', async () => {
    const { feed, unknown, clock } = await start();
    unknown.force('open');
    const piped = feed.unknown(NEVER).pipe(take(1));
    await clock.advance(0);
    expect(counted(unknown)).toEqual({});
    expect([await all(piped), await all(piped)]).toEqual([['spare'], ['spare']]);
    expect(await feed.unknown(never())).toBe('more');
    expect(counted(unknown)).toEqual({ shortCircuited: 3, fallbackSuccess: 3 });
  });

  it('does not lose a refused first call that nobody awaits', async () => {
    const { feed, unknown, clock } = await start();
    unknown.force('open');
    const result = feed.unknown(never());
    await clock.advance(0);
    expect(await all(result)).toEqual(['spare', 'more']);
    expect(counted(unknown)).toEqual({ shortCircuited: 1, fallbackSuccess: 1 });
  });

  it('can be subscribed to when its first call throws at once', async () => {
    const { feed } = await start();
    feed.spare = 'spare';
    feed.body.mockImplementationOnce(() => {
      throw new Error('boom');
    });
    expect(await firstValueFrom(feed.unknown(NEVER))).toBe('spare');
  });
});

it('warns once of a service method that resolves to an Observable', async () => {
  @Injectable()
  class Late {
    @Resilient()
    async read() {
      return of(1);
    }
  }
  const { app, logs } = await startContext({ providers: [Late] });
  await Promise.all([app.get(Late).read(), app.get(Late).read()]);
  expect(logs.filter((line) => line.includes('Late.read resolves to an Observable'))).toHaveLength(
    1,
  );
});
