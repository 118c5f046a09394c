import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { Worker } from 'node:worker_threads';
import { describe, expect, it, onTestFinished } from 'vitest';
import {
  DOORS,
  errorOf,
  expectSoon,
  hang,
  startDoor,
  startShop,
  startUpstream,
} from '../http/support.js';

/** Takes connections, and never answers the TLS handshake. */
async function startMute() {
  const sockets: Socket[] = [];
  const server = createServer((socket) => sockets.push(socket.on('error', () => {}).resume()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  const reached = () => expectSoon(() => sockets.length).toBe(1);
  return { url: `https://127.0.0.1:${(server.address() as AddressInfo).port}`, sockets, reached };
}

/** A port whose backlog is full, so that it drops new connections as a lost machine does. */
async function startUnreachable() {
  const worker = new Worker(
    `const server = require('node:net').createServer();
    server.listen({ port: 0, host: '127.0.0.1', backlog: 1 }, () => {
      require('node:worker_threads').parentPort.postMessage(server.address().port);
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
    });`,
    { eval: true },
  );
  const [port] = await once(worker, 'message');
  const fillers = Array.from({ length: 4 }, () => connect(port, '127.0.0.1').on('error', () => {}));
  onTestFinished(async () => {
    for (const socket of fillers) socket.destroy();
    await worker.terminate();
  });
  await once(fillers[0]!, 'connect');
  return { url: `http://127.0.0.1:${port}`, reached: async () => {} };
}

describe.each(DOORS)('through %s', (door) => {
  const patience = door === 'HttpService' ? 2000 : 500;

  it.each([
    ['TCP', startUnreachable],
    ['TLS', startMute],
  ])('a POST moves on when the %s handshake hangs', async (_, startSilent) => {
    const [silent, healthy] = [await startSilent(), await startUpstream()];
    const services = { shop: { urls: [silent.url, healthy.url] } };
    const { send, clock, instances } = await startDoor(door, { options: { services } });
    const call = send('post', { a: 1 });
    await expectSoon(() => instances()[0]!.inFlight).toBe(1);
    await silent.reached();
    await clock.advance(patience);
    expect(await call).toBe('ok');
    expect(healthy.seen).toMatchObject([{ body: '{"a":1}' }]);
    expect(instances()[0]).toMatchObject({ failures: 1, inFlight: 0 });
  });

  it('a POST that has its connection waits for the reply', async () => {
    let answer = () => {};
    const slow = await startUpstream((response) => (answer = () => response.end()));
    const other = await startUpstream(hang);
    const services = { shop: { urls: [slow.url, other.url] } };
    const { send, clock } = await startDoor(door, { options: { services } });
    const call = send('post', {});
    await slow.received(1);
    await clock.advance(patience + 100);
    answer();
    await call;
    expect(other.seen).toEqual([]);
  });
});

it('gives the only instance all the time, and ends a half-made connection at shutdown', async () => {
  const mute = await startMute();
  const services = { shop: { urls: [mute.url] } };
  const { app, client, clock } = await startShop({ options: { services } });
  const call = errorOf(client.get());
  await mute.reached();
  await clock.advance(1000);
  expect((await call).code).toBe('TIMEOUT');
  await app.close();
  // Sooner than undici's own limit of 10 s.
  await expect.poll(() => mute.sockets[0]!.closed, { timeout: 5000 }).toBe(true);
});
