import { createCache } from 'cache-manager';
import DataLoader from 'dataloader';
import { detached } from 'nestjs-breakwater';
import { describe, expect, it, vi } from 'vitest';
import { boom, counted, errorOf, never, track } from '../core/helpers.js';
import { expectSoon, json } from '../http/support.js';
import { startContext } from '../support/app.js';
import { POSTS, startShop } from './support.js';

describe.each(POSTS)('after a timeout, a POST through %s', (_, post) => {
  it('goes out from the rest of the body, its catch and its finally', async () => {
    const app = await startShop();
    const { resilience, clock, paths } = app;
    const body = async () => {
      try {
        await clock.sleep(1500);
        await post(app, 'reserve');
        await boom();
      } catch {
        await post(app, 'release');
      } finally {
        await post(app, 'audit');
      }
    };
    const call = track(resilience.run({ key: 'order' }, body));
    await clock.advance(1500);
    expect(call.error).toMatchObject({ code: 'TIMEOUT', started: true });
    await expectSoon(paths).toEqual(['reserve', 'release', 'audit']);
  });

  it('goes out after a nested call has hung and fallen back', async () => {
    const app = await startShop();
    const { resilience, clock, paths } = app;
    const price = () => resilience.run({ key: 'price', fallback: () => 'list price' }, never);
    const call = resilience.run({ key: 'quote' }, () =>
      price().finally(() => post(app, 'release')),
    );
    await clock.advance(950);
    expect(await call).toBe('list price');
    expect(paths()).toEqual(['release']);
  });

  it('is aborted in flight and refused later with interruptOnTimeout, unless detached', async () => {
    const app = await startShop({ commands: { 'Shop.post': { timeout: '5s' } } });
    const { resilience, clock, upstream, paths, logs } = app;
    const heard: unknown[] = [];
    const body = async () => {
      heard.push(await errorOf(post(app, 'hang')), await errorOf(post(app, 'later')));
      await detached(() => post(app, 'audit'));
    };
    const call = track(resilience.run({ key: 'read', interruptOnTimeout: true }, body));
    await upstream.received(1);
    await clock.advance(1000);
    await expectSoon(paths).toEqual(['hang', 'audit']);
    await expectSoon(() => upstream.seen[0]!.aborted).toBe(true);
    expect(heard).toEqual([call.error, call.error]);
    expect(logs).toContainEqual(expect.stringMatching(/read was interrupted, so .* was refused/));
  });
});

it('interruptOnTimeout reaches through nested calls, and skips their fallbacks', async () => {
  const { resilience, clock, http, upstream } = await startShop();
  const fallback = vi.fn();
  const inner = () => resilience.run({ key: 'inner', fallback }, () => http.get('hang'));
  track(resilience.run({ key: 'outer', timeout: 100, interruptOnTimeout: true }, inner));
  await upstream.received(1);
  await clock.advance(100);
  await expectSoon(() => upstream.seen[0]!.aborted).toBe(true);
  expect(counted(resilience.command('inner'))).toEqual({ cancelled: 1 });
  expect(fallback).not.toHaveBeenCalled();
});

it('an unawaited call that a timed-out body starts runs, and keeps its fallback', async () => {
  const { resilience, clock } = await startContext();
  const results: unknown[] = [];
  const notify = (work: () => unknown) =>
    void resilience
      .run({ key: 'notify', fallback: () => 'spare' }, work)
      .then((value) => results.push(value));
  track(
    resilience.run({ key: 'outer' }, () =>
      clock.sleep(1500).then(() => [() => 'sent', boom].forEach(notify)),
    ),
  );
  await clock.advance(1500);
  expect(results).toEqual(['sent', 'spare']);
});

describe('callers that share one load', () => {
  type Share = (load: () => Promise<unknown>) => () => Promise<unknown>;
  const SHARES: Record<string, Share> = {
    "cache-manager's wrap": (load) => {
      const cache = createCache();
      return () => cache.wrap('key', load);
    },
    dataloader: (load) => {
      const loader = new DataLoader(async () => [await load()]);
      return () => loader.load('key');
    },
    'a memoised promise': (load) => {
      let token: Promise<unknown> | undefined;
      return () => (token ??= load());
    },
  };

  it.each(Object.keys(SHARES))('through %s time out alone', async (name) => {
    const { resilience, clock, upstream, http, shop } = await startShop();
    upstream.behave = (response, request) =>
      clock.sleep(400).then(() => json('ok')(response, request));
    const get = SHARES[name]!(async () => [(await Promise.all([http.get('a'), shop.get('b')]))[1]]);
    const first = track(resilience.run({ key: 'hasty', timeout: 200 }, get));
    await upstream.received(2);
    const others = [resilience.run({ key: 'calm', timeout: '5s' }, get), get()];
    await clock.advance(400);
    expect(first.error.code).toBe('TIMEOUT');
    expect(await Promise.all(others)).toEqual([['ok'], ['ok']]);
  });

  it('of a cached method each count its timeout, which the circuit counts once', async () => {
    const { resilience, clock } = await startContext();
    const call = () =>
      track(
        resilience.run(
          { key: 'it', cache: { keyBy: () => 1 }, circuitBreaker: { minimumCalls: 2 } },
          never,
        ),
      );
    Array.from({ length: 50 }, call);
    await clock.advance(1000);
    expect(counted(resilience.command('it'))).toEqual({ timeout: 50 });
    expect(resilience.command('it').state).toBe('closed');
    call();
    await clock.advance(1000);
    expect(resilience.command('it').state).toBe('open');
  });
});
