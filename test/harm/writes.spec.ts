import { Injectable } from '@nestjs/common';
import { Batched, detached, Resilient } from 'nestjs-breakwater';
import { Readable } from 'node:stream';
import { concat, defer, from, lastValueFrom, of } from 'rxjs';
import { describe, expect, it, vi } from 'vitest';
import { boom, errorOf, never, track } from '../core/helpers.js';
import { expectSoon } from '../http/support.js';
import { POSTS, startShop, type Shop } from './support.js';

const retry = { delay: 0 };

/** Passes time in small steps, so that sockets are heard between the attempts. */
async function errorAtLast({ clock }: Shop, call: Promise<unknown>) {
  const result = track(call);
  await vi.waitUntil(() => clock.advance(1).then(() => result.settled), {
    timeout: 10_000,
    interval: 1,
  });
  return result.error;
}

describe.each(POSTS)('a POST through %s', (_, post) => {
  const WAYS: Record<string, (app: Shop) => Promise<unknown>> = {
    directly: (app) => post(app, 'charge'),
    'from a nested call': (app) => app.resilience.run({ key: 'inner' }, () => post(app, 'charge')),
    detached: (app) => detached(() => post(app, 'charge')),
    'from a cached call': (app) =>
      app.resilience.run({ key: 'inner', cache: { keyBy: () => 1 } }, () => post(app, 'charge')),
  };

  it.each(Object.keys(WAYS))('sent %s is not retried, with one warning', async (way) => {
    const app = await startShop();
    const order = () =>
      app.resilience.run({ key: 'order', retry }, () => WAYS[way]!(app).then(boom));
    expect(await errorAtLast(app, order())).toMatchObject({ message: 'boom' });
    await errorAtLast(app, order());
    expect(app.paths()).toEqual(['charge', 'charge']);
    expect(app.logs.filter((line) => line.includes('idempotent: true'))).toHaveLength(1);
  });

  it('is retried with idempotent: true', async () => {
    const app = await startShop();
    const options = { key: 'order', retry, idempotent: true };
    await errorAtLast(
      app,
      app.resilience.run(options, () => post(app, 'charge').then(boom)),
    );
    expect(app.paths()).toEqual(['charge', 'charge', 'charge']);
  });

  it.each(['at once', 'later'])(
    'is not retried when a method of unknown kind sends it %s, and gives an Observable',
    async (when) => {
      @Injectable()
      class Orders {
        @Resilient({ retry }) place() {
          const send = () => post(app, 'fail');
          return from(when === 'later' ? app.clock.sleep(5).then(send) : send());
        }
      }
      const app: Shop = await startShop({}, [Orders]);
      expect(await errorAtLast(app, lastValueFrom(app.app.get(Orders).place()))).toBeDefined();
      expect(app.paths()).toEqual(['fail']);
    },
  );

  it('is followed by no hedge', async () => {
    const app = await startShop();
    const body = vi.fn(() => post(app, 'charge').then(never));
    track(app.resilience.run({ key: 'order', hedge: { after: 100 } }, body));
    await app.upstream.received(1);
    await app.clock.advance(1000);
    expect(body).toHaveBeenCalledOnce();
  });

  it.each([
    ['a hedge', { hedge: { after: 100 } }],
    ['a retry after attemptTimeout', { retry: { delay: 0, attemptTimeout: 300 } }],
  ])('goes out once when %s overlaps the first attempt', async (_, options) => {
    const app = await startShop();
    const call = app.resilience.run({ key: 'order', ...options }, async ({ attempt }) => {
      await app.clock.sleep(attempt === 1 ? 500 : 10);
      return post(app, `charge${attempt}`).then(
        () => 'charged',
        () => 'refused',
      );
    });
    await app.clock.advance(320);
    expect(await call).toBe('charged');
    await app.clock.advance(200);
    await post(app, 'last');
    expect(app.paths()).toEqual(['charge2', 'last']);
  });
});

it('a POST is not retried with context: false either', async () => {
  const app = await startShop({ context: false });
  await errorAtLast(
    app,
    app.resilience.run({ key: 'order', retry }, () => app.shop.post('fail')),
  );
  expect(app.paths()).toEqual(['fail']);
});

it.each([0, 100])(
  "a hedge %i ms later does not send its item again in other callers' batches",
  async (after) => {
    @Injectable()
    class Jobs {
      post!: (path: string) => Promise<unknown>;
      @Batched({ method: 'saveAll', scope: 'app' }) async save(_job: string): Promise<string> {
        return boom();
      }
      async saveAll(jobs: string[]) {
        return this.post(jobs.join('-'))
          .then(() => app.clock.sleep(300))
          .then(() => jobs);
      }
    }
    const app = await startShop({}, [Jobs]);
    const jobs = Object.assign(app.app.get(Jobs), { post: (path: string) => app.http.post(path) });
    const save = (job: string, delay: number) => app.clock.sleep(delay).then(() => jobs.save(job));
    const calls = [
      app.resilience.run({ key: 'job', hedge: { after: after + 1 } }, () => save('job', 150)),
      save('other', 151 + after),
    ];
    await app.clock.advance(300);
    await errorAtLast(app, Promise.all(calls));
    expect(await Promise.all(calls)).toEqual(['job', 'other']);
    expect(app.paths().join('-')).toBe('job-other');
  },
);

describe.each([
  ['a hedge', { hedge: { after: 50 } }],
  ['a retry after attemptTimeout', { retry: { delay: 0, attemptTimeout: 50 } }],
])('with %s around a slow batch that others share', (_, options) => {
  async function start(method: 'get' | 'post') {
    @Injectable()
    class Jobs {
      @Batched({ method: 'all', scope: 'app' }) async one(_job: string): Promise<string> {
        return boom();
      }
      async all(jobs: string[]) {
        if (jobs.includes('b')) await app.clock.sleep(200);
        await app.http[method](jobs.join('-'));
        return jobs;
      }
    }
    const app = await startShop({}, [Jobs]);
    const jobs = app.app.get(Jobs);
    const call = track(app.resilience.run({ key: 'job', ...options }, () => jobs.one('a')));
    const others = Promise.all([jobs.one('b'), app.clock.sleep(55).then(() => jobs.one('c'))]);
    await app.clock.advance(70);
    return { app, call, others };
  }

  it('a write goes out once, and fails nobody else', async () => {
    const { app, others } = await start('post');
    await app.clock.advance(200);
    expect(await others).toEqual(['b', 'c']);
    expect(app.paths().toSorted()).toEqual(['a-b', 'c']);
  });

  it('a read is still answered by the second attempt', async () => {
    const { app, call, others } = await start('get');
    await expectSoon(() => call.value).toBe('a');
    await app.clock.advance(200);
    expect(await others).toEqual(['b', 'c']);
  });
});

it('a POST that was refused a connection is retried', async () => {
  const app = await startShop();
  for (const send of [() => app.down.post(), () => app.http.post(app.downUrl)]) {
    const body = vi.fn(send);
    await errorAtLast(app, app.resilience.run({ key: 'order', retry }, body));
    expect(body).toHaveBeenCalledTimes(3);
  }
});

it('a stream is not sent again, even with idempotent: true', async () => {
  const app = await startShop();
  const file = Readable.from(['content']);
  const upload = app.resilience.run({ key: 'upload', retry, idempotent: true }, () =>
    app.http.put('fail', file),
  );
  expect(await errorAtLast(app, upload)).toMatchObject({ status: 503 });
  expect(app.upstream.seen).toMatchObject([{ body: 'content' }]);
});

describe('started', () => {
  it("is true for a refusal that follows a stream's first value", async () => {
    const { resilience, down } = await startShop();
    const pay = {
      options: { key: 'pay' },
      run: () =>
        concat(
          of('charged'),
          defer(() => down.post()),
        ),
    };
    expect(await errorOf(lastValueFrom(resilience.observe(pay)))).toMatchObject({
      code: 'REMOTE_ERROR',
      started: true,
    });
  });

  it('is true in the fallback of a body that began, and then met a refusal', async () => {
    const { resilience, shop, down } = await startShop();
    const fallback = (error: any) => error.started;
    const order = () => shop.post('charge').then(() => down.post());
    expect(await resilience.run({ key: 'order', fallback }, order)).toBe(true);
  });

  it.each(POSTS)('is true for a POST through %s that a rival attempt has sent', async (_, post) => {
    const app = await startShop();
    const errors: unknown[] = [];
    const call = app.resilience.run(
      { key: 'order', hedge: { after: 100 } },
      async ({ attempt }) => {
        await app.clock.sleep(attempt === 1 ? 200 : 0);
        return post(app, 'hang').catch((error) => errors.push(error));
      },
    );
    track(call);
    await app.clock.advance(100);
    await app.upstream.received(1);
    await app.clock.advance(100);
    await expectSoon(() => errors).toMatchObject([{ code: 'CANCELLED', started: true }]);
    await app.clock.advance('1m');
  });

  it('is false for a request that was refused a connection', async () => {
    const { down } = await startShop();
    expect(await errorOf(down.post())).toMatchObject({ code: 'REMOTE_ERROR', started: false });
  });

  it("is true for the fallback's own refusal, once the body began", async () => {
    const { resilience, clock, shop, down, upstream } = await startShop({
      commands: { 'Shop.post': { timeout: '5s' } },
    });
    const charge = track(
      resilience.run({ key: 'charge', fallback: () => down.post() }, () => shop.post('hang')),
    );
    await upstream.received(1);
    await clock.advance(1000);
    await expectSoon(() => charge.error).toMatchObject({ code: 'REMOTE_ERROR', started: true });
    await clock.advance('5s');
  });
});
