// What we rely on in axios, `@nestjs/axios` and Terminus beyond their documented interfaces.
import 'reflect-metadata';
import { HttpModule, HttpService } from '@nestjs/axios';
import { Injectable } from '@nestjs/common';
import { HttpHealthIndicator, TerminusModule } from '@nestjs/terminus';
import { Test } from '@nestjs/testing';
import axios from 'axios';
import { ResilienceTestingModule, type ResilienceTestingOptions } from 'nestjs-breakwater/testing';
import { once } from 'node:events';
import { Agent, createServer, type RequestListener } from 'node:http';
import { constants, createServer as createHttp2Server } from 'node:http2';
import type { AddressInfo, Server } from 'node:net';
import { firstValueFrom } from 'rxjs';
import { expect, it, onTestFinished, vi } from 'vitest';

async function listen(server: Server) {
  const sockets = new Set<{ destroy(): void }>();
  await once(
    server.on('connection', (socket) => sockets.add(socket)).listen(0, '127.0.0.1'),
    'listening',
  );
  onTestFinished(() => (server.close(), sockets.forEach((socket) => socket.destroy())));
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
const serve = (handler: RequestListener = (_, response) => response.end('ok')) =>
  listen(createServer(handler));

async function closedUrl() {
  const server = createServer();
  const url = await listen(server);
  await once(server.close(), 'close');
  return url;
}

@Injectable()
class Early {
  readonly axios;
  constructor(
    http: HttpService,
    readonly health: HttpHealthIndicator,
  ) {
    this.axios = http.axiosRef;
  }
}

async function start(options: ResilienceTestingOptions, config = {}) {
  const app = await Test.createTestingModule({
    imports: [
      ResilienceTestingModule.forRoot(options),
      HttpModule.register(config),
      TerminusModule,
    ],
    providers: [Early],
  }).compile();
  await app.init();
  onTestFinished(() => app.close());
  const http = app.get(HttpService);
  const get = async (own = {}) => (await firstValueFrom(http.get('http://shop/', own))).data;
  return { early: app.get(Early), get };
}
const shopAt = (...urls: string[]) => ({ services: { shop: { urls } } });

it('reaches a service through an axiosRef that a constructor has kept', async () => {
  const { early } = await start(shopAt(await serve()));
  expect((await early.axios.get('http://shop/')).data).toBe('ok');
});

it("balances Terminus's pingCheck", async () => {
  const { early } = await start(shopAt(await closedUrl(), await serve()));
  const lookup = async () => Promise.reject(new Error('It went to DNS'));
  expect(await early.health.pingCheck('shop', 'http://shop/', { lookup } as object)).toEqual({
    shop: { status: 'up' },
  });
});

it('fails over from an instance that is down or cuts its reply short', async () => {
  const cutShort = await serve((_, response) =>
    response.writeHead(200, { 'content-length': 100 }).write('x', () => response.socket!.end()),
  );
  for (const broken of [cutShort, await closedUrl()]) {
    const { get } = await start(shopAt(broken, await serve()));
    expect([await get(), await get()]).toEqual(['ok', 'ok']);
  }
});

// Before 1.20, axios itself ends the process when an HTTP/2 connection is refused.
it.skipIf(Number(axios.VERSION.split('.')[1]) < 20)(
  'fails over with httpVersion 2 as well',
  async () => {
    const healthy = await listen(createHttp2Server((_, response) => response.end('ok')));
    const cutShort = await listen(
      createHttp2Server(({ stream }, response) =>
        response.write('x', () => stream.close(constants.NGHTTP2_INTERNAL_ERROR)),
      ),
    );
    for (const broken of [cutShort, await closedUrl()]) {
      const { get } = await start(shopAt(broken, healthy), { httpVersion: 2 });
      expect([await get(), await get()]).toEqual(['ok', 'ok']);
    }
  },
);

it("sends again on a new connection of the user's agent", async () => {
  const used = new Set<unknown>();
  const url = await serve(({ socket }, response) =>
    used.has(socket) ? socket.resetAndDestroy() : (used.add(socket), response.end('ok')),
  );
  const httpAgent = new Agent({ keepAlive: true });
  const connect = vi.spyOn(
    httpAgent as Agent & { createConnection(): unknown },
    'createConnection',
  );
  const { get } = await start(shopAt(url), { httpAgent });
  await Promise.all([get(), get()]);
  expect(await get()).toBe('ok');
  expect(connect).toHaveBeenCalledTimes(3);
});

it("honours no_proxy for a service's name", async () => {
  vi.stubEnv('http_proxy', await serve((_, response) => response.end('proxied')));
  for (const name of ['NO_PROXY', 'npm_config_no_proxy', 'npm_config_http_proxy'])
    vi.stubEnv(name, '');
  onTestFinished(() => void vi.unstubAllEnvs());
  const { get } = await start(shopAt(await serve()));
  vi.stubEnv('no_proxy', 'other, SHOP');
  expect(await get()).toBe('ok');
  vi.stubEnv('no_proxy', 'other');
  expect(await get()).toBe('proxied');
});

it("gives the user's adapter the instance's URL", async () => {
  const adapter = async (config: { url: string }) => ({
    status: 200,
    headers: {},
    data: config.url,
    config,
  });
  const { get } = await start(shopAt('http://127.0.0.1:9/base'), { adapter });
  expect(await get()).toBe('http://127.0.0.1:9/base/');
});

it('lets a stub stand in for the socket', async () => {
  const { early } = await start({
    stubs: { shop: async (request) => Response.json([await request.json()]) },
  });
  expect((await early.axios.post('http://shop/', { id: 7 })).data).toEqual([{ id: 7 }]);
});
