import type { EurekaOptions } from 'nestjs-breakwater';
import { isIPv4 } from 'node:net';
import { describe, expect, it } from 'vitest';
import { startEureka } from './fake-eureka.js';
import { eventually, openSession } from './session.js';

const register = { app: 'orders', host: '127.0.0.1' };

async function registered(options: Partial<EurekaOptions> = {}) {
  const [server, spare] = await Promise.all([startEureka(), startEureka()]);
  const opened = openSession({ urls: [server.url, spare.url], register, ...options });
  opened.session.announce(3000);
  await eventually(() => expect(opened.logs.at(-1)).toContain('Registered'));
  return { server, spare, record: [...server.instances.values()][0]!, ...opened };
}

describe('the record', () => {
  it('can be found and called from Java', async () => {
    const { record, session, logs } = await registered();
    expect(record).toMatchObject({
      instanceId: '127.0.0.1:orders:3000',
      app: 'ORDERS',
      vipAddress: 'orders',
      status: 'UP',
      ipAddr: '127.0.0.1',
      port: { $: 3000, '@enabled': 'true' },
      securePort: { '@enabled': 'false' },
      leaseInfo: { renewalIntervalInSecs: 30, durationInSecs: 90 },
    });
    expect(await session.lookup('orders')).toEqual(['http://127.0.0.1:3000']);
    expect(logs).toEqual(['log Registered with Eureka as ORDERS at http://127.0.0.1:3000']);
  });

  it('gives an address, which callers need not resolve, by default', async () => {
    const { record } = await registered({ register: { app: 'orders' } });
    expect(isIPv4(record.hostName)).toBe(true);
  });

  it('takes what the options say, and warns of a port that the app is not on', async () => {
    const { record, logs, session, server } = await registered({
      heartbeatInterval: '500ms',
      register: {
        app: 'orders',
        host: 'orders.test',
        ip: '192.0.2.7',
        port: '8443',
        secure: true,
        instanceId: 'eu/orders #1',
        healthCheckUrl: '/health',
        metadata: { zone: 'a' },
      },
    });
    expect(record).toMatchObject({
      hostName: 'orders.test',
      ipAddr: '192.0.2.7',
      port: { '@enabled': 'false' },
      securePort: { $: 8443, '@enabled': 'true' },
      healthCheckUrl: 'https://orders.test:8443/health',
      leaseInfo: { renewalIntervalInSecs: 1, durationInSecs: 3 },
      metadata: { zone: 'a' },
    });
    expect(logs[0]).toMatch(/^warn .*8443.*3000/);
    await session.withdraw();
    expect(server.instances.size).toBe(0);
  });

  it('is not sent without a port', async () => {
    const { session, logs, clock } = openSession({ urls: [(await startEureka()).url], register });
    session.announce(undefined);
    expect(logs).toEqual([expect.stringContaining('set register.port')]);
    expect(clock.pendingTimers).toBe(0);
  });
});

describe('the lease', () => {
  it('is renewed at each interval', async () => {
    const { server, clock } = await registered();
    await clock.advance(29_999);
    expect(server.requests).toHaveLength(1);
    await clock.advance(1);
    await eventually(() =>
      expect(server.requests.slice(1)).toEqual([
        `PUT /eureka/apps/ORDERS/127.0.0.1:orders:3000?status=UP&lastDirtyTimestamp=${Date.UTC(2030, 0, 1)} 200`,
      ]),
    );
  });

  it('is taken again at once when the server has forgotten it', async () => {
    const { server, clock } = await registered();
    server.instances.clear();
    await clock.advance('30s');
    await eventually(() => expect(server.instances.size).toBe(1));
  });

  it('moves to the next server when the first dies', async () => {
    const { server, spare, clock } = await registered();
    await server.stop();
    await clock.advance('30s');
    await eventually(() => expect(spare.instances.size).toBe(1));
  });

  it('is taken soon after a registry that was down comes up, with one warning', async () => {
    const server = await startEureka();
    let refused = 0;
    server.intercept = (_, response, answer) =>
      ++refused > 3 ? answer() : response.writeHead(503).end();
    const { session, clock, logs } = openSession({ urls: [server.url], register });
    session.announce(3000);
    await eventually(async () => {
      await clock.advance(100);
      expect(logs).toHaveLength(2);
    });
    expect(clock.now()).toBeLessThan(30_000);
    expect(logs).toEqual([
      `warn Could not register, and will keep trying. Eureka failed at ${server.url}: status 503`,
      expect.stringContaining('Registered'),
    ]);
  });
});

describe('withdrawing', () => {
  it('does not wait for a silent server once another has cancelled the lease', async () => {
    const { server, spare, session, clock } = await registered();
    spare.intercept = () => {};
    await session.withdraw();
    expect(server.instances.size).toBe(0);
    expect(await session.lookup('orders')).toEqual([]);
    await session.close();
    await eventually(() => expect(clock.pendingTimers).toBe(0));
  });

  it('gives up on a silent registry after two seconds', async () => {
    const { server, spare, session, clock, logs } = await registered();
    server.intercept = spare.intercept = () => {};
    const withdrawal = session.withdraw();
    await clock.advance('2s');
    await withdrawal;
    expect(logs.at(-1)).toMatch(/^warn Could not deregister.*no reply within 2000 ms/);
  });

  it('lets a registration in flight land first', async () => {
    const server = await startEureka();
    const { session, clock } = openSession({ urls: [server.url], register });
    const release = await new Promise<() => void>((resolve) => {
      server.intercept = (_request, _response, answer) => resolve(answer);
      session.announce(3000);
    });
    server.intercept = undefined;
    const withdrawal = session.withdraw();
    await clock.advance(500);
    release();
    await withdrawal;
    expect(server.requests.map((line) => line.split(' ')[0])).toEqual(['POST', 'DELETE']);
    expect(server.instances.size).toBe(0);
    expect(clock.pendingTimers).toBe(0);
  });

  it('is final', async () => {
    const server = await startEureka();
    const { session, clock } = openSession({ urls: [server.url], register });
    await session.withdraw();
    session.announce(3000);
    expect(clock.pendingTimers).toBe(0);
  });
});
