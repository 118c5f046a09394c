import type { INestApplication } from '@nestjs/common';
import { once } from 'node:events';
import { connect } from 'node:net';
import { setImmediate } from 'node:timers/promises';
import { onTestFinished, vi } from 'vitest';
import { startApp, type AppSpec, type Platform } from '../support/app.js';

/** What the handlers of one test have done. They spend the clock's time, not the CPU's. */
export const work = {
  time: 0,
  begun: [] as string[],
  do(name: string, ms: number) {
    this.begun.push(name);
    this.time += ms;
    return name;
  },
};

export function requestText(line: string, headers: string[] = []) {
  const host = headers.some((header) => header.startsWith('host:')) ? [] : ['host: shop'];
  return [`${line} HTTP/1.1`, ...host, ...headers, '', ''].join('\r\n');
}

/** An app that sheds, and a way to make requests reach it in one turn of its event loop. */
export async function startShop(
  platform: Platform,
  spec: AppSpec,
  prepare?: (app: INestApplication) => unknown,
) {
  const options = { inbound: { shed: true }, ...spec.options };
  const started = await startApp(platform, { ...spec, options }, prepare);
  Object.assign(work, { time: 0, begun: [] });
  vi.spyOn(started.clock, 'now').mockImplementation(() => work.time);

  const open = async () => {
    const accepted = once(started.app.getHttpServer(), 'connection');
    const socket = connect(Number(new URL(started.url).port), '127.0.0.1');
    onTestFinished(() => void socket.destroy());
    await Promise.all([accepted, once(socket, 'connect')]);
    return socket;
  };

  /** Each request is its first line, such as `GET /pay`, and then its headers. */
  const together = async (requests: (string | string[])[]) => {
    const sockets = [];
    while (sockets.length < requests.length) sockets.push(await open());
    // Lets the shedder see that no more connections are coming.
    for (let turn = 0; turn < 3; turn++) await setImmediate();
    return Promise.all(
      sockets.map(async (socket, index) => {
        const [line, ...headers] = [requests[index]!].flat();
        socket.write(requestText(line!, headers));
        const text = String((await once(socket, 'data'))[0]);
        return { status: Number(text.slice(9, 12)), text };
      }),
    );
  };
  const statuses = async (requests: (string | string[])[]) =>
    (await together(requests)).map(({ status }) => status);
  return { ...started, open, together, statuses };
}
