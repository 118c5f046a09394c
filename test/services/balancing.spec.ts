import { describe, expect, it } from 'vitest';
import { HeaderHooks } from '../../lib/http/header-hooks.js';
import {
  cutShort,
  deadUrl,
  DOORS,
  errorOf,
  expectSoon,
  hang,
  json,
  reset,
  startDoor,
  startShop,
  startUpstream,
  status,
  type Behaviour,
} from '../http/support.js';
import { repeat, startInstances } from './support.js';

describe.each(DOORS)('through %s', (door) => {
  async function start(...args: Parameters<typeof startInstances>) {
    const service = await startInstances(...args);
    return { ...service, ...(await startDoor(door, service.spec)) };
  }

  it('takes turns between equals, and avoids a busy instance', async () => {
    const { send, loads, stubs } = await start([json('a'), json('b'), json('c')]);
    await repeat(6, () => send('get'));
    expect(loads()).toEqual([2, 2, 2]);
    let answer = () => {};
    stubs[0]!.behave = (response) => (answer = () => response.end());
    const slow = send('get');
    await stubs[0]!.received(3);
    await repeat(6, () => send('get'));
    expect(loads()).toEqual([3, 5, 5]);
    answer();
    await slow;
  });

  const RESENT = {
    reset,
    cutShort,
    429: status(429),
    502: status(502),
    503: status(503),
    504: status(504),
  };
  it.each(Object.entries(RESENT))('resends a PUT after %s, but never a POST', async (_, behave) => {
    const { send, loads, stubs } = await start([behave, json('ok')]);
    expect(await send('put', { a: 1 })).toBe('ok');
    expect(stubs[1]!.seen[0]!.body).toBe('{"a":1}');
    expect(loads()).toEqual([1, 1]);
    const writer = await start([behave, json('ok')]);
    await errorOf(writer.send('post', {}));
    expect(writer.loads()).toEqual([1, 0]);
  });

  it('resends a POST that was not sent, or that is marked idempotent', async () => {
    expect(await (await start(['dead', json('ok')])).send('post', {})).toBe('ok');
    const marked = await start([status(503), json('ok')], { idempotent: true });
    expect(await marked.send('post', {})).toBe('ok');
  });

  it('does not resend a PUT that is marked as not idempotent', async () => {
    const { send, loads } = await start([status(503), json('ok')], { idempotent: false });
    await errorOf(send('put', {}));
    expect(loads()).toEqual([1, 0]);
  });

  it('loses no call when the next instance stops while the last is still ejected', async () => {
    const { send, stubs, instances } = await start([
      status(503),
      json('b', 200, { connection: 'close' }),
    ]);
    await repeat(20, () => send('get'));
    expect(instances()[0]!.ejected).toBe(true);
    stubs[0]!.behave = json('a');
    await stubs[1]!.stop();
    expect(await send('post', {})).toBe('a');
  });

  it.each([404, 500])('does not fail over after %i', async (code) => {
    const { send, loads } = await start([status(code), json('ok')]);
    await errorOf(send('get'));
    expect(loads()).toEqual([1, 0]);
  });

  it.each([
    [0, [1, 0, 0]],
    [undefined, [1, 1, 0]],
    [5, [1, 1, 1]],
  ])('with failover %s, tries %j', async (failover, expected) => {
    const { send, loads } = await start([status(503), status(503), status(503)], { failover });
    const error = await errorOf(send('get'));
    expect((error.upstream ?? error.response).status).toBe(503);
    expect(loads()).toEqual(expected);
  });

  it('uses all instances when all fail, and keeps failovers within the budget', async () => {
    const { send, loads, instances } = await start([status(503), status(503)]);
    await repeat(50, () => send('get'));
    expect(instances().map(({ ejected }) => ejected)).toEqual([false, false]);
    expect(loads()).toEqual([35, 35]);
  });

  it("sends the service's headers and the hooks', but not on to another host", async () => {
    const other = await startUpstream();
    const { send, stubs, app } = await start([status(302, { location: other.url })], {
      headers: () => ({ Authorization: 'secret', 'x-api-key': 'secret' }),
    });
    app.get(HeaderHooks).add((headers) => (headers.traceparent = 'trace'));
    expect(await send('get')).toBe('ok');
    expect(stubs[0]!.seen[0]!.headers).toMatchObject({
      authorization: 'secret',
      'x-api-key': 'secret',
      traceparent: 'trace',
    });
    const timeLeft = stubs[0]!.seen[0]!.headers['x-request-timeout'];
    expect(timeLeft).toBe(door === 'HttpService' ? undefined : '900');
    expect(JSON.stringify(other.seen[0]!.headers)).not.toMatch(/secret|x-request-timeout/);
  });

  it('does not resend a POST whose redirect leads nowhere', async () => {
    const { send, loads } = await start([status(303, { location: await deadUrl() }), json('ok')]);
    expect((await errorOf(send('post', {}))).started).not.toBe(false);
    expect(loads()).toEqual([1, 0]);
  });
});

describe('timeouts', () => {
  it('eject an instance, which then gets one request at a time', async () => {
    const { spec, stubs, loads } = await startInstances([hang, hang]);
    const { send, clock, instances } = await startDoor('a client', spec);
    stubs[1]!.behave = (response) => clock.setTimer(() => response.end(), 1);
    const burst = async (total: number) => {
      const calls = Promise.allSettled(Array.from({ length: 12 }, () => send('get')));
      await expectSoon(() => loads()[0]! + loads()[1]!).toBe(total);
      await clock.advance(1);
      await expectSoon(() => instances()[1]!.inFlight).toBe(0);
      await clock.advance(999);
      await calls;
      await expectSoon(() => instances()[0]!.inFlight).toBe(0);
    };
    await burst(12);
    expect(instances().map(({ ejectedFor }) => ejectedFor)).toEqual([10_000, 0]);
    await clock.advance(10_000);
    await burst(24);
    expect(loads()).toEqual([7, 17]);
  });

  it('of a caller that left no time, and cancellations, count against no instance', async () => {
    const { spec, stubs } = await startInstances([hang]);
    const { send, clock, resilience, instances } = await startDoor('a client', spec);
    const controller = new AbortController();
    const calls = Promise.allSettled([
      resilience.run({ key: 'late', interruptOnTimeout: true }, () =>
        clock.sleep(900).then(() => send('get')),
      ),
      resilience.run(
        { key: 'cancelled', timeout: 5000, interruptOnTimeout: true, signal: controller.signal },
        () => send('get'),
      ),
    ]);
    await clock.advance(900);
    await stubs[0]!.received(2);
    controller.abort();
    await clock.advance(100);
    await calls;
    await expectSoon(() => instances()[0]).toMatchObject({ inFlight: 0, failures: 0 });
  });
});

describe('with retries and hedges', () => {
  it.each([
    [3, 1, 503, 3],
    [2, 3, 503, 4],
    [3, 0, 503, 3],
    [3, 1, 500, 3],
  ])(
    '%i attempts and failover %i after %i go to %i instances',
    async (attempts, failover, code, sends) => {
      const failing = Array.from({ length: 5 }, () => status(code));
      const { spec, loads } = await startInstances(failing, { failover });
      const retry = { attempts, delay: 0 };
      const { client } = await startShop({ ...spec, realTime: true }, { retry, timeout: '20s' });
      await errorOf(client.get());
      expect(loads().filter((load) => load > 0)).toEqual(Array(sends).fill(1));
    },
  );

  it('hedges on another instance, and holds nothing against the loser', async () => {
    const { spec, stubs } = await startInstances([hang, json('ok')]);
    const { client, clock, instances } = await startShop(spec, { hedge: { after: 800 } });
    const call = client.get();
    await stubs[0]!.received(1);
    await clock.advance(800);
    expect(await call).toBe('ok');
    await expectSoon(() => stubs[0]!.seen[0]!.aborted).toBe(true);
    expect(instances()[0]).toMatchObject({ inFlight: 0, failures: 0 });
  });

  it("counts an attempt's timeout against its instance, and retries on another", async () => {
    const { spec, stubs } = await startInstances([hang, json('ok')]);
    const retry = { attemptTimeout: 100, delay: 0 };
    const { client, clock, instances } = await startShop(spec, { retry });
    const call = client.get();
    await stubs[0]!.received(1);
    await clock.advance(100);
    expect(await call).toBe('ok');
    expect(instances()[0]!.failures).toBe(1);
  });
});

it('says whether a failed write may have arrived', async () => {
  const post = async (behaviours: (Behaviour | 'dead')[]) =>
    errorOf((await startShop((await startInstances(behaviours)).spec)).client.post({}));
  expect(await post(['dead', 'dead'])).toMatchObject({ code: 'REMOTE_ERROR', started: false });
  expect(await post(['dead', reset])).toMatchObject({ code: 'REMOTE_ERROR', started: true });
});
