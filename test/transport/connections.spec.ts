import { once } from 'node:events';
import { createServer as createHttp2Server } from 'node:http2';
import { connect, type AddressInfo, type Socket } from 'node:net';
import { H2CClient, MockAgent, ProxyAgent } from 'undici';
import { describe, expect, it, onTestFinished } from 'vitest';
import { errorOf, expectSoon, json, reset, startUpstream, status } from '../http/support.js';
import { startStub } from '../support/stub.js';
import { CALLERS, startCaller } from './support.js';

async function startCounting(behave = json('ok')) {
  const upstream = await startUpstream(behave);
  const sockets: Socket[] = [];
  upstream.server.keepAliveTimeout = 600_000;
  upstream.server.on('connection', (socket) => sockets.push(socket));
  return Object.assign(upstream, { sockets });
}

describe.each(CALLERS)('the connections of %s', (caller) => {
  it('are renewed after maxConnectionAge, and a request in flight finishes', async () => {
    const upstream = await startCounting();
    const options = { defaults: { timeout: false as const } };
    const { send, clock } = await startCaller(caller, { urls: [upstream.url] }, { options });
    await send();
    await clock.advance('47s');
    let finish!: () => unknown;
    upstream.behave = (response, seen) => (finish = () => json('slow')(response, seen));
    const slow = send();
    await upstream.received(2);
    const old = [...upstream.sockets];

    upstream.behave = json('ok');
    await clock.advance('13s');
    await send();
    finish();
    expect((await slow).body).toBe('slow');
    await expectSoon(() => old.every(({ destroyed }) => destroyed)).toBe(true);
    expect(upstream.sockets.slice(old.length).map(({ destroyed }) => destroyed)).toEqual([false]);
  });

  it('give a GET that is reset on a used one a new one, but not a POST', async () => {
    const used = new Set<unknown>();
    const upstream = await startCounting((response, seen) =>
      used.has(response.socket)
        ? reset(response, seen)
        : (used.add(response.socket), json('ok')(response, seen)),
    );
    const { send } = await startCaller(caller, { urls: [upstream.url] });
    await Promise.all([send(), send(), send()]);
    await new Promise(setImmediate);
    expect(await send()).toMatchObject({ status: 200 });
    expect(upstream.seen).toHaveLength(5);
    await new Promise(setImmediate);
    await errorOf(send('post', 'pay'));
    expect(upstream.seen).toHaveLength(6);
  });

  it('are closed when their instance says that it is draining', async () => {
    const upstream = await startCounting();
    const { send } = await startCaller(caller, { urls: [upstream.url] });
    await Promise.all([send(), send(), send()]);
    upstream.behave = status(200, { 'x-draining': '1' });
    await send();
    await expectSoon(() => upstream.sockets.every(({ destroyed }) => destroyed)).toBe(true);
  });

  it('go through a ProxyAgent', async () => {
    const upstream = await startUpstream();
    const proxy = await startStub(() => {});
    const tunnels: unknown[] = [];
    proxy.server.on('connect', ({ url }, socket) => {
      tunnels.push(url);
      const onward = connect(upstream.port, '127.0.0.1', () =>
        socket.write('HTTP/1.1 200 OK\r\n\r\n'),
      );
      socket
        .on('error', () => {})
        .pipe(onward.on('error', () => {}))
        .pipe(socket);
    });
    const dispatcher = new ProxyAgent(proxy.url);
    onTestFinished(() => dispatcher.destroy());
    const { send } = await startCaller(caller, { urls: [upstream.url], dispatcher });
    expect(await send('post', 'text')).toEqual({ status: 200, body: 'ok' });
    expect(tunnels).toEqual([`127.0.0.1:${upstream.port}`]);
  });

  it('speak HTTP/2 through a dispatcher', async () => {
    const server = createHttp2Server((request, response) =>
      response
        .writeHead(200, { 'content-type': 'application/json' })
        .end(`"${request.httpVersion}"`),
    ).listen(0, '127.0.0.1');
    await once(server, 'listening');
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const dispatcher = new H2CClient(url);
    onTestFinished(() => dispatcher.destroy().then(() => void server.close()));
    const { send } = await startCaller(caller, { urls: [url], dispatcher });
    expect(await send()).toEqual({ status: 200, body: '2.0' });
  });

  it('give way to a MockAgent', async () => {
    const dispatcher = new MockAgent();
    dispatcher.disableNetConnect();
    const headers = { 'content-type': 'application/json' };
    dispatcher
      .get('http://127.0.0.1:9')
      .intercept({ path: '/items' })
      .reply(200, { id: 7 }, { headers });
    const { send } = await startCaller(caller, { urls: ['http://127.0.0.1:9'], dispatcher });
    expect(await send()).toEqual({ status: 200, body: { id: 7 } });
  });
});
