import type { Socket } from 'node:net';
import { describe, expect, it } from 'vitest';
import { DRAINING_HEADER, OVERLOADED_HEADER } from '../../lib/wire-headers.js';
import {
  DOORS,
  errorOf,
  json,
  reset,
  startDoor,
  startUpstream,
  status,
  type Behaviour,
} from '../http/support.js';
import { repeat, startInstances } from './support.js';

const ok = json('ok');
const shed = status(503, { [OVERLOADED_HEADER]: '1' });

/** As a server that closes an idle connection just as a request is sent on it. */
function closesUsedConnections(): Behaviour {
  const used = new WeakSet<Socket>();
  return (response, request) => {
    const behave = used.has(response.socket!) ? reset : ok;
    used.add(response.socket!);
    return behave(response, request);
  };
}

describe.each(DOORS)('through %s', (door) => {
  async function start(...args: Parameters<typeof startInstances>) {
    const service = await startInstances(...args);
    return { ...service, ...(await startDoor(door, service.spec)) };
  }

  it('tries every instance with a request that was never sent, beyond any budget', async () => {
    const { send, loads } = await start(['dead', 'dead', 'dead', ok]);
    await Promise.all(Array.from({ length: 30 }, () => send('post', {})));
    expect(loads()[3]).toBe(30);
  });

  it('keeps the failover of a request that first met a refusal', async () => {
    const { send } = await start(['dead', status(503), ok]);
    expect(await send('get')).toBe('ok');
  });

  it('looks the service up afresh when no instance can be reached, once a second', async () => {
    const { spec } = await startInstances(['dead', 'dead']);
    let { urls } = spec.options.services.shop;
    let lookups = 0;
    const session = {
      refreshInterval: 30_000,
      lookup: async () => (lookups++, urls),
      announce() {},
      async withdraw() {},
      async close() {},
    };
    const { send, clock } = await startDoor(door, {
      options: { discovery: { open: () => session } },
    });
    expect(await repeat(3, () => send('post', {}))).toBe(3);
    expect(lookups).toBe(2);
    urls = [(await startUpstream()).url];
    await clock.advance(1000);
    expect(await send('post', {})).toBe('ok');
  });

  it('loses no GET while three instances restart one after another', async () => {
    const { send, stubs } = await start([ok, ok, ok]);
    for (const stub of stubs) {
      stub.behave = reset;
      expect(await repeat(15, () => send('get'))).toBe(0);
      await stub.stop();
      expect(await repeat(30, () => send('get'))).toBe(0);
      stub.behave = ok;
      await new Promise<void>((resolve) => stub.server.listen(stub.port, '127.0.0.1', resolve));
    }
  });

  it('sends a GET again on a new connection when a used one is reset, but no POST', async () => {
    const { send, loads, instances } = await start([closesUsedConnections()]);
    await Promise.all([send('get'), send('get'), send('get')]);
    await new Promise(setImmediate);
    expect(await send('get')).toBe('ok');
    expect(loads()).toEqual([5]);
    expect(instances()).toMatchObject([{ state: 'healthy', failures: 0 }]);

    const writer = await start([closesUsedConnections()]);
    await writer.send('get');
    await new Promise(setImmediate);
    await errorOf(writer.send('post', {}));
    expect(writer.loads()).toEqual([2]);
  });

  it('sends a GET only once more when new connections are reset too', async () => {
    const { send, loads, stubs } = await start([ok]);
    await send('get');
    await new Promise(setImmediate);
    stubs[0]!.behave = reset;
    await errorOf(send('get'));
    expect(loads()).toEqual([3]);
  });

  it('fails a shed POST over, and ejects nobody', async () => {
    const { send, instances, clock, loads } = await start([shed, ok]);
    expect(await repeat(16, () => send('post', {}).then(() => clock.stall(100)))).toBe(0);
    expect(loads()[0]).toBeGreaterThan(5);
    expect(instances()[0]).toMatchObject({ state: 'healthy', failures: 0 });
  });

  it('fails a shed request over once, and within the retry budget', async () => {
    const { send, loads } = await start([shed, shed, shed], { failover: 2 });
    await errorOf(send('post', {}));
    expect(loads()).toEqual([1, 1, 0]);
    await repeat(49, () => send('post', {}));
    expect(loads().reduce((sum, load) => sum + load)).toBe(50 + 20);
  });

  it('stops choosing an instance that is shutting down, while it has others', async () => {
    const draining = json('draining', 200, { [DRAINING_HEADER]: '5000' });
    const { send, stubs, loads, instances, clock } = await start([draining, ok]);
    await repeat(10, () => send('get').then(() => clock.stall(500)));
    expect(loads()).toEqual([1, 9]);
    expect(instances()[0]!.state).toBe('draining');
    await stubs[1]!.stop();
    expect(await send('get')).toBe('draining');
    clock.stall('6s');
    expect(instances()[0]!.state).toBe('healthy');
  });
});
