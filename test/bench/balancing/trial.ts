import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Caller, StartCaller } from './callers.js';

export type Behaviour = (response: ServerResponse) => unknown;

export const takes =
  (milliseconds: number): Behaviour =>
  (response) =>
    setTimeout(() => response.end('{}'), milliseconds);
export const healthy = takes(10);
export const answers =
  (status: number): Behaviour =>
  (response) =>
    response.writeHead(status).end('{}');
/** It fails at once, at random. */
export const fails =
  (share: number, draw: () => number = Math.random): Behaviour =>
  (response) =>
    (draw() < share ? answers(500) : healthy)(response);
export const hangs: Behaviour = () => {};

export type Instance = Awaited<ReturnType<typeof startInstance>>;

export async function startInstance(behave: Behaviour) {
  const instance = { behave, requests: 0 };
  const server = createServer((request, response) => {
    request.resume();
    response.setHeader('content-type', 'application/json');
    if (request.url === '/health') return void response.end('{}');
    instance.requests++;
    instance.behave(response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const stop = () => server.close().closeAllConnections();
  return Object.assign(instance, { port, url: `http://127.0.0.1:${port}`, stop });
}

/** Runs `work` with new instances and a new caller, which knows nothing of them. */
export async function trial<T>(
  startCaller: StartCaller,
  behaviours: Behaviour[],
  work: (caller: Caller, instances: Instance[]) => Promise<T>,
) {
  const instances = await Promise.all(behaviours.map(startInstance));
  const caller = await startCaller(instances.map(({ url }) => url));
  const result = await work(caller, instances);
  await caller.stop();
  for (const instance of instances) instance.stop();
  return result;
}

/** Ten callers, each making one call after another. Gives the share of real answers. */
export async function realShare(call: () => Promise<unknown>, calls: number) {
  let [made, real] = [0, 0];
  const keepCalling = async () => {
    while (made++ < calls) {
      await call().then(
        () => real++,
        () => {},
      );
    }
  };
  await Promise.all(Array.from({ length: 10 }, keepCalling));
  return real / calls;
}

/** Calls at a steady rate, whatever the answers. Gives each call's milliseconds. */
export async function steadily(call: () => Promise<unknown>, perSecond: number, seconds: number) {
  const start = performance.now();
  const times: Promise<number>[] = [];
  while (times.length < perSecond * seconds) {
    const sentAt = performance.now();
    const ended = call().catch(() => {});
    times.push(ended.then(() => performance.now() - sentAt));
    await sleep(Math.max(0, start + (times.length * 1000) / perSecond - performance.now()));
  }
  return Promise.all(times);
}

/** Each instance's share of the requests that `work` causes. */
export async function sharesOf(instances: Instance[], work: () => Promise<unknown>) {
  for (const instance of instances) instance.requests = 0;
  await work();
  const total = instances.reduce((sum, { requests }) => sum + requests, 0);
  return instances.map(({ requests }) => requests / total);
}
