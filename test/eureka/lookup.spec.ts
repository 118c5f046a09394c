import { once } from 'node:events';
import { createServer, type AddressInfo, type Socket } from 'node:net';
import { inspect } from 'node:util';
import { describe, expect, it, onTestFinished } from 'vitest';
import { javaInstance, startEureka } from './fake-eureka.js';
import { eventually, openSession } from './session.js';

async function lookUpIn(application: unknown) {
  const server = await startEureka();
  server.intercept = (_, response) =>
    response.end(JSON.stringify({ applications: { application } }));
  return openSession({ urls: [server.url] }).session.lookup('stock');
}

describe('looking a service up', () => {
  it.each([
    { vipAddress: 'stock', secureVipAddress: 'safe' },
    { vipAddress: 'plain', secureVipAddress: 'safe,stock' },
  ])('goes by either name in %j', async (names) => {
    const instance = javaInstance('warehouse', 1, names);
    expect(await lookUpIn({ instance })).toEqual(['http://127.0.0.1:1']);
  });

  it('goes by virtual address, in any case, and not by application name', async () => {
    const server = await startEureka();
    server.add(
      javaInstance('warehouse', 1, { vipAddress: 'shelves,Stock' }),
      javaInstance('stock', 2, { vipAddress: 'stock-v2', secureVipAddress: 'stock-v2' }),
      javaInstance('stock', 3),
    );
    const { session } = openSession({ urls: [server.url] });
    const found = await Promise.all(['STOCK', 'shelves', 'nobody'].map((n) => session.lookup(n)));
    expect(found).toEqual([
      ['http://127.0.0.1:1', 'http://127.0.0.1:3'],
      ['http://127.0.0.1:1'],
      [],
    ]);
    expect(server.requests).toEqual(['GET /eureka/apps 200']);
  });

  it('does not take a restarted server for one whose services have gone', async () => {
    const server = await startEureka();
    const { session, clock } = openSession({
      urls: [server.url],
      register: { app: 'orders' },
      heartbeatInterval: '10m',
    });
    session.announce(1, '127.0.0.1');
    await eventually(() => expect(server.instances.size).toBe(1));
    expect(await session.lookup('stock')).toEqual([]);
    server.instances.clear();
    await expect(session.lookup('stock')).rejects.toThrow('lost its registrations');
    await clock.advance(90_000);
    expect(await session.lookup('stock')).toEqual([]);
  });

  it('notices a restart without being registered, and still believes a status', async () => {
    const server = await startEureka();
    server.add(javaInstance('stock', 1), javaInstance('users', 2), javaInstance('bank', 3));
    const { session, clock } = openSession({ urls: [server.url] });
    expect(await session.lookup('stock')).toHaveLength(1);
    server.instances.clear();
    server.add(javaInstance('users', 2), javaInstance('bank', 3, { status: 'OUT_OF_SERVICE' }));
    await expect(session.lookup('stock')).rejects.toThrow('lost its registrations');
    expect(await session.lookup('users')).toHaveLength(1);
    expect(await session.lookup('bank')).toEqual([]);
    await clock.advance(90_000);
    expect(await session.lookup('stock')).toEqual([]);
  });

  it.each([
    [{ status: 'DOWN' }, []],
    [{ status: 'STARTING' }, []],
    [{ status: 'OUT_OF_SERVICE' }, []],
    [{ overriddenStatus: undefined, overriddenstatus: 'OUT_OF_SERVICE' }, []],
    [{ port: { $: '81', '@enabled': true } }, ['http://127.0.0.1:81']],
    [{ port: 81, securePort: 443 }, ['http://127.0.0.1:81']],
    [{ port: { $: 80, '@enabled': 'false' } }, []],
    [{ securePort: { $: 8443, '@enabled': 'true' } }, ['https://127.0.0.1:8443']],
    [{ hostName: '::1' }, ['http://[::1]:80']],
    [{ hostName: 'stock_1.internal' }, ['http://stock_1.internal:80']],
    [{ hostName: 'not/a@host' }, ['http://127.0.0.1:80']],
  ])('reads an instance with %j', async (fields, urls) => {
    expect(await lookUpIn([{ instance: [javaInstance('stock', 80, fields)] }])).toEqual(urls);
  });

  it('accepts the bare objects that old servers write for lists of one', async () => {
    expect(await lookUpIn({ instance: javaInstance('stock', 80) })).toHaveLength(1);
    expect(await lookUpIn(undefined)).toEqual([]);
  });

  it('skips entries that make no sense, and duplicates', async () => {
    const good = javaInstance('stock', 80);
    const instance = [null, 7, {}, javaInstance('stock', 70_000), good, good];
    expect(await lookUpIn([null, { instance }])).toEqual(['http://127.0.0.1:80']);
  });
});

describe('several servers', () => {
  it.each([
    ['is not ready', 403, ''],
    ['fails', 500, ''],
    ['redirects to a login page', 302, ''],
    ['answers with a page', 200, '<html></html>'],
    ['answers with other JSON', 200, 'null'],
  ])('moves on from one that %s, and stays with the next', async (_, status, body) => {
    const [bad, good] = await Promise.all([startEureka(), startEureka()]);
    let asked = 0;
    bad.intercept = (_request, response) => (asked++, response.writeHead(status).end(body));
    good.add(javaInstance('stock', 80));
    const { session } = openSession({ urls: `${bad.url}, ${good.url.slice(0, -1)}` });
    expect(await session.lookup('stock')).toHaveLength(1);
    expect(await session.lookup('stock')).toHaveLength(1);
    expect(asked).toBe(1);
  });

  it.each(['http', 'https'])('leaves a silent %s server after five seconds', async (scheme) => {
    const sockets: Socket[] = [];
    const silent = createServer((socket) => sockets.push(socket.resume())).listen(0, '127.0.0.1');
    onTestFinished(() => void silent.close());
    await once(silent, 'listening');
    const good = await startEureka();
    good.add(javaInstance('stock', 80));
    const { port } = silent.address() as AddressInfo;
    const { session, clock } = openSession({ urls: [`${scheme}://127.0.0.1:${port}`, good.url] });

    const found = session.lookup('stock');
    await eventually(() => expect(sockets).toHaveLength(1));
    await clock.advance('5s');
    expect(await found).toHaveLength(1);
    await eventually(() => expect(sockets[0]!.destroyed).toBe(true));
  });

  it('ends a lookup in flight when it closes', async () => {
    const server = await startEureka();
    const { session, clock } = openSession({ urls: [server.url, server.url] });
    server.intercept = () => session.close();
    await expect(session.lookup('stock')).rejects.toThrow('shutting down');
    expect(clock.pendingTimers).toBe(0);
  });
});

describe('credentials in the URL', () => {
  it.each([
    ['ops:s3cret', 'ops:s3cret'],
    ['o%40ps:s3%2F%23%2Ccr%C3%A9t', 'o@ps:s3/#,crét'],
    ['ops:s3@cr:et', 'ops:s3@cr:et'],
    ['ops:100%', 'ops:100%'],
  ])('sends %s as basic auth', async (written, credentials) => {
    const server = await startEureka({ credentials });
    const { session } = openSession({ urls: [server.url.replace('//', `//${written}@`)] });
    await session.lookup('stock');
    expect(server.requests).toEqual(['GET /eureka/apps 200']);
  });

  it('names each server and its fault, without them', async () => {
    const [strict, gone] = await Promise.all([
      startEureka({ credentials: 'ops:other' }),
      startEureka(),
    ]);
    await gone.stop();
    const urls = [strict.url, gone.url].map((url) => url.replace('//', '//ops:s3cret@'));
    const error = await openSession({ urls })
      .session.lookup('stock')
      .catch((thrown) => thrown);
    expect(error.message).toContain(`${strict.url}: status 401 (check the user and password`);
    expect(error.message).toContain(`${gone.url}: connect ECONNREFUSED`);
    expect(inspect(error, { depth: 9 })).not.toMatch(/s3cret|Basic/);
  });
});
