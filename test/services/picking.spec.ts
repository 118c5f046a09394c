import { describe, expect, it } from 'vitest';
import {
  errorOf,
  expectSoon,
  hang,
  json,
  startShop,
  status,
  type Behaviour,
} from '../http/support.js';
import { repeat, startInstances } from './support.js';

const ok = json('ok');

async function start(...args: Parameters<typeof startInstances>) {
  const service = await startInstances(...args);
  const shop = await startShop(service.spec);
  /** The requests that each instance gets while `work` runs. */
  const loadsOf = async (work: () => Promise<unknown>) => {
    const before = service.loads();
    await work();
    return service.loads().map((load, index) => load - before[index]!);
  };
  const takes =
    (milliseconds: number): Behaviour =>
    (response, request) => {
      shop.clock.stall(milliseconds);
      return ok(response, request);
    };
  const get = () => shop.client.get();
  const states = () => shop.instances().map(({ state }) => state);
  return { ...service, ...shop, loadsOf, takes, get, states };
}

describe('failing fast', () => {
  it.each([
    [429, 0],
    [404, 100],
  ])('with %i draws no more than a third from 10 callers', async (code, mostFailures) => {
    const slower: Behaviour = (response) => setTimeout(() => response.end(), 10);
    const { spec, loads } = await startInstances([status(code), slower, slower]);
    const { client } = await startShop({
      options: { services: spec.options.services, defaults: { timeout: '20s' } },
      realTime: true,
    });
    const callers = Array.from({ length: 10 }, () => repeat(30, () => client.get()));
    const failures = (await Promise.all(callers)).reduce((sum, failed) => sum + failed);
    expect(failures).toBeLessThanOrEqual(mostFailures);
    expect(loads()[0]).toBeLessThanOrEqual(100);
  });
});

describe('latency', () => {
  it('keeps calls off a slow instance, until it is quick again', async () => {
    const { stubs, takes, loadsOf, get, clock, instances } = await start([ok, ok, ok]);
    stubs.forEach((stub, index) => (stub.behave = takes(index === 0 ? 200 : 10)));
    const tenASecond = () => repeat(90, () => get().then(() => clock.stall(90)));
    expect((await loadsOf(tenASecond))[0]).toBeLessThanOrEqual(5);
    expect(instances().map(({ latency }) => latency)).toEqual([200, 10, 10]);

    stubs[0]!.behave = takes(10);
    clock.stall('10s');
    expect(await loadsOf(tenASecond)).toEqual([30, 30, 30]);
  });

  it('counts for each method apart', async () => {
    const { stubs, takes, loadsOf, get, client } = await start([ok, ok]);
    stubs[1]!.behave = takes(10);
    stubs[0]!.behave = (response, request) =>
      takes(request.method === 'POST' ? 200 : 10)(response, request);
    expect((await loadsOf(() => repeat(30, () => client.post({}))))[0]).toBeLessThanOrEqual(3);
    expect(await loadsOf(() => repeat(20, get))).toEqual([10, 10]);
  });

  it('holds neither one slow answer nor a small difference against an instance', async () => {
    const { stubs, takes, loadsOf, get } = await start([ok, ok]);
    stubs[0]!.behave = takes(500);
    stubs[1]!.behave = takes(10);
    await repeat(2, get);
    stubs[1]!.behave = takes(10);
    await repeat(2, get);
    stubs[0]!.behave = takes(24);
    expect(await loadsOf(() => repeat(20, get))).toEqual([10, 10]);
  });
});

describe('ejection', () => {
  it.each([
    [0, 12],
    [0, 13],
    [40, 12],
  ])('spares all when, after %i good calls, %i fail on every instance', async (good, bad) => {
    const { stubs, loadsOf, get, states } = await start([ok, ok, ok, ok]);
    await repeat(good, get);
    for (const stub of stubs) stub.behave = status(500);
    await repeat(bad, get);
    expect(states()).toEqual(Array(4).fill('failing'));
    for (const stub of stubs) stub.behave = ok;
    for (const load of await loadsOf(() => repeat(80, get)))
      expect(load).toBeGreaterThanOrEqual(18);
    expect(states()).toEqual(Array(4).fill('healthy'));
  });

  it('spares all when a burst of bad requests fails everywhere', async () => {
    const { stubs, get, states } = await start([ok, ok, ok]);
    await repeat(60, get);
    for (const stub of stubs) stub.behave = status(500);
    await Promise.all(Array.from({ length: 15 }, () => errorOf(get())));
    expect(states()).not.toContain('ejected');
  });

  it("never takes a service's only instance, which is failing until it answers", async () => {
    const { stubs, get, clock, instances, logs } = await start([status(503)]);
    await repeat(20, get);
    expect(instances()).toMatchObject([{ rate: 2, errorShare: 1, lastFailure: '503' }]);
    clock.stall('1m');
    expect(instances()).toMatchObject([{ state: 'failing', ejected: false, rate: 0 }]);
    expect(logs.join()).not.toContain('ejected');
    stubs[0]!.behave = ok;
    await get();
    expect(instances()).toMatchObject([{ state: 'healthy', requests: 21, failures: 20 }]);
  });

  it('takes half at most of those that answer, yet the sound one gets the traffic', async () => {
    const { get, states, clock } = await start([status(500), status(500), status(500), ok]);
    const failures = await repeat(300, () => get().finally(() => clock.stall(20)));
    expect(failures).toBeLessThanOrEqual(15);
    expect(states().toSorted()).toEqual(['ejected', 'ejected', 'failing', 'healthy']);
  });

  it('takes more than half of those that refuse connections', async () => {
    const { get, instances, clock } = await start(['dead', 'dead', ok]);
    expect(await repeat(100, () => get().finally(() => clock.stall(50)))).toBe(0);
    const refusing = { state: 'ejected', lastFailure: 'ECONNREFUSED' };
    expect(instances()).toMatchObject([refusing, refusing, { state: 'healthy' }]);
  });

  it('takes an instance that fails every fourth request, and says why', async () => {
    let seen = 0;
    const flaky: Behaviour = (...args) => (++seen % 4 === 0 ? status(500) : ok)(...args);
    const { client, instances, logs, clock } = await start([flaky, ok, ok]);
    const failures = await repeat(600, () => client.post({}).finally(() => clock.stall(10)));
    expect(failures).toBeLessThanOrEqual(5);
    expect(instances()[0]).toMatchObject({ state: 'ejected', ejectionReason: 'error-rate' });
    expect(logs.join()).toMatch(/fails more often than its peers .* \(last failure: 500\)/);
  });

  it('keeps traffic spread when all six fail a fifth of their requests', async () => {
    const { stubs, clock, get, loadsOf, logs } = await start(Array(6).fill(ok));
    for (const stub of stubs)
      stub.behave = (...args) => (clock.random() < 0.2 ? status(500) : ok)(...args);
    const loads = await loadsOf(() => repeat(600, () => get().finally(() => clock.stall(10))));
    expect(Math.min(...loads)).toBeGreaterThan(50);
    expect(logs.join()).not.toContain('ejected');
  });

  it('lasts 10 s, then 15 s, and a healed instance has its share within 30 s', async () => {
    const { stubs, get, clock, instances, loadsOf } = await start([status(503), ok]);
    await repeat(20, get);
    for (const period of [10_000, 15_000, 15_000]) {
      expect(instances()[0]).toMatchObject({
        ejectedFor: period,
        ejectionReason: 'consecutive-failures',
      });
      clock.stall(period - 1);
      expect(await loadsOf(() => repeat(4, get))).toEqual([0, 4]);
      clock.stall(1);
      expect(await loadsOf(() => repeat(4, get))).toEqual([1, 4]);
    }
    stubs[0]!.behave = ok;
    await repeat(30, () => get().then(() => clock.stall('1s')));
    expect(await loadsOf(() => repeat(20, get))).toEqual([10, 10]);
  });
});

it('eases in an instance that joins busy ones', async () => {
  const { stubs, loads } = await startInstances([hang, hang, hang]);
  let urls = stubs.slice(0, 2).map(({ url }) => url);
  const session = {
    refreshInterval: 1000,
    lookup: async () => urls,
    announce() {},
    async withdraw() {},
    async close() {},
  };
  const { client, clock } = await startShop(
    { options: { discovery: { open: () => session } } },
    { timeout: '1m' },
  );
  const begin = async (calls: number, total: number) => {
    for (let call = 0; call < calls; call++) client.get().catch(() => {});
    await expectSoon(() => loads().reduce((sum, load) => sum + load)).toBe(total);
  };
  await begin(36, 36);
  urls = stubs.map(({ url }) => url);
  await clock.advance(1000);
  await begin(18, 54);
  expect(loads()[2]).toBeGreaterThan(0);
  expect(loads()[2]).toBeLessThanOrEqual(3);
  await clock.advance('10s');
  await begin(36, 90);
  expect(loads()).toEqual([30, 30, 30]);
});

it('takes turns among 500 instances', async () => {
  const { stubs } = await startInstances([ok]);
  const urls = Array.from({ length: 500 }, (_, index) => `${stubs[0]!.url}/${index}`);
  const { client } = await startShop({ options: { services: { shop: { urls } } } });
  await repeat(500, () => client.get());
  expect(new Set(stubs[0]!.seen.map(({ url }) => url)).size).toBe(500);
});
