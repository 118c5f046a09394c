import { NoInstanceError, type Discovery } from 'nestjs-breakwater';
import { describe, expect, it, vi } from 'vitest';
import {
  DOORS,
  errorOf,
  expectSoon,
  json,
  startDoor,
  startShop,
  startUpstream,
} from '../http/support.js';
import { PLATFORMS, startApp } from '../support/app.js';

function registry(lookup: (service: string) => Promise<string[]>) {
  const events: string[] = [];
  const session = {
    refreshInterval: 30_000,
    lookup: vi.fn(lookup),
    announce: (port?: number) => void events.push(`announce ${port}`),
    withdraw: async () => void events.push('withdraw'),
    close: async () => void events.push('close'),
  };
  const discovery: Discovery = { open: () => session };
  return { events, lookup: session.lookup, options: { discovery } };
}

describe.each(DOORS)('through %s', (door) => {
  it('follows the registry, and keeps the last good list while it is down', async () => {
    const [a, b] = [await startUpstream(json('a')), await startUpstream(json('b'))];
    const { lookup, options } = registry(async () => [a.url]);
    const { send, clock, logs } = await startDoor(door, { options });
    expect(await send('get')).toBe('a');
    lookup.mockRejectedValue(new Error('registry down'));
    await clock.advance(60_000);
    expect(await send('get')).toBe('a');
    expect(logs.join()).toContain('shop: the lookup failed (registry down); instances kept: 1');
    lookup.mockResolvedValue([b.url]);
    await clock.advance(30_000);
    expect(await send('get')).toBe('b');
    expect(lookup.mock.calls).toEqual(Array.from({ length: 4 }, () => ['shop']));
  });

  it('boots with the registry down, and asks again at most once a second', async () => {
    const upstream = await startUpstream();
    const { lookup, options } = registry(() => Promise.reject(new Error('down')));
    const { send, clock } = await startDoor(door, { options });
    await expect(send('get')).rejects.toBeInstanceOf(NoInstanceError);
    lookup.mockResolvedValue([upstream.url]);
    await expect(send('get')).rejects.toBeInstanceOf(NoInstanceError);
    await clock.advance(1000);
    expect(await Promise.all([send('get'), send('get')])).toEqual(['ok', 'ok']);
    expect(lookup).toHaveBeenCalledTimes(2);
  });
});

it('a client sends nothing after timing out on a lookup', async () => {
  const upstream = await startUpstream();
  let answer!: (urls: string[]) => void;
  const { options } = registry(() => new Promise((resolve) => (answer = resolve)));
  const { send, clock, instances } = await startDoor('a client', { options });
  const call = errorOf(send('post', {}));
  await clock.advance(1000);
  expect((await call).code).toBe('TIMEOUT');
  answer([upstream.url]);
  await send('get');
  expect(upstream.seen.map(({ method }) => method)).toEqual(['GET']);
  expect(instances()).toMatchObject([{ failures: 0, inFlight: 0 }]);
});

it("keeps an instance's ejection across refreshes", async () => {
  const upstream = await startUpstream(json('', 503));
  const peer = await startUpstream();
  const { options } = registry(async () => [upstream.url, `${upstream.url}/`, peer.url]);
  const services = { shop: { refreshInterval: '1s' } };
  const { client, clock, instances } = await startShop({ options: { ...options, services } });
  for (let call = 0; call < 20; call++) await client.get();
  await clock.advance(4000);
  expect(instances()).toMatchObject([{ ejectedFor: 6000 }, { ejectedFor: 0 }]);
});

it.each(PLATFORMS)('announces an app on %s once it listens', async (platform) => {
  const { events, options } = registry(async () => []);
  const { url } = await startApp(platform, { options }, async (app) => {
    await app.init();
    expect(events).toEqual([]);
  });
  expect(events).toEqual([`announce ${new URL(url).port}`]);
});

it('withdraws, lets running calls finish, and then closes its connections and timers', async () => {
  let answer = () => {};
  const upstream = await startUpstream((response) => (answer = () => response.end()));
  upstream.server.keepAliveTimeout = 600_000;
  const { events, options } = registry(async () => [upstream.url]);
  const { app, client, clock } = await startShop({
    options: { ...options, shutdown: { timeout: '20s' } },
  });
  const call = client.get().then(() => events.push('answered'));
  await upstream.received(1);
  const closed = app.close();
  await expectSoon(() => events).toContain('withdraw');
  await clock.advance(500);
  answer();
  await Promise.all([closed, call]);
  expect(events).toEqual(['announce undefined', 'withdraw', 'answered', 'close']);
  const connections = () =>
    new Promise((done) => upstream.server.getConnections((_, n) => done(n)));
  await expectSoon(connections).toBe(0);
  await clock.advance(1000);
  expect(clock.pendingTimers).toBe(0);
});

it('boots with a warning when a service has no instances, and fails its calls', async () => {
  const services = { shop: { urls: [] }, unplaced: {} };
  const { client, http, logs } = await startShop({ options: { services } });
  await expect(client.get()).rejects.toBeInstanceOf(NoInstanceError);
  await expect(http.axiosRef.get('http://unplaced/')).rejects.toBeInstanceOf(NoInstanceError);
  expect(logs.filter((line) => /^warn \w+ has no instances/.test(line))).toHaveLength(2);
});
