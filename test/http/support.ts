import { HttpModule, HttpService } from '@nestjs/axios';
import { Body, Get, Post, Put } from '@nestjs/common';
import { remote, ResilientClient, type ResilientClientOptions } from 'nestjs-breakwater';
import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { expect } from 'vitest';
import { ServiceDirectory } from '../../lib/services/service-directory.js';
import { startContext, type AppSpec } from '../support/app.js';
import { freePort } from '../support/free-port.js';
import { startStub } from '../support/stub.js';

export interface Seen {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  body: string;
  /** The caller hung up before the reply was complete. */
  aborted: boolean;
}

export type Behaviour = (response: ServerResponse, request: Seen) => unknown;

export const json =
  (body: unknown, status = 200, headers = {}): Behaviour =>
  (response) =>
    response
      .writeHead(status, { 'content-type': 'application/json', ...headers })
      .end(JSON.stringify(body));
export const status = (code: number, headers = {}) => json({ code }, code, headers);
export const hang: Behaviour = () => {};
export const reset: Behaviour = (response) => response.socket!.resetAndDestroy();
export const cutShort: Behaviour = (response) =>
  response.writeHead(200, { 'content-length': 100 }).write('x', () => response.socket!.end());

/** A stub that records its requests. Set `behave` to change how it answers. */
export async function startUpstream(behave: Behaviour = json('ok')) {
  const upstream = { behave, seen: [] as Seen[] };
  const stub = await startStub(async (request, response) => {
    const { method, url, headers } = request;
    const body = String(await buffer(request).catch(() => ''));
    const seen = { method: method!, url: url!, headers, body, aborted: false };
    response.on('close', () => (seen.aborted = !response.writableFinished));
    upstream.seen.push(seen);
    upstream.behave(response, seen);
  });
  const received = (count: number) => expectSoon(() => upstream.seen.length).toBe(count);
  return Object.assign(upstream, stub, { received });
}

export const expectSoon = <T>(read: () => T) => expect.poll(read, { timeout: 10_000, interval: 5 });
export const deadUrl = async () => `http://127.0.0.1:${await freePort()}`;

/** Resolves to the error of a promise that must reject. */
export const errorOf = (promise: PromiseLike<unknown>): Promise<any> =>
  Promise.resolve(promise).then(
    (value) => Promise.reject(new Error(`It resolved to ${JSON.stringify(value)}`)),
    (error) => error,
  );

/** An `HttpModule` that fails, without asking DNS, if a service's name is taken for a host's. */
export const loopbackHttp = (config = {}) =>
  HttpModule.register({
    proxy: false,
    lookup: async (host: string) => Promise.reject(new Error(`${host} went to DNS`)),
    ...config,
  });

/** An app with `HttpService` and a client, both of which reach the service `shop`. */
export async function startShop(spec: AppSpec, options: Partial<ResilientClientOptions> = {}) {
  @ResilientClient({ name: 'shop', ...options })
  class Shop {
    @Get('items') get(): Promise<any> {
      return remote();
    }
    @Post('items') post(@Body() body?: unknown): Promise<any> {
      return remote(body);
    }
    @Put('items') put(@Body() body?: unknown): Promise<any> {
      return remote(body);
    }
  }
  const context = await startContext({ imports: [loopbackHttp()], providers: [Shop], ...spec });
  const http = context.app.get(HttpService);
  const instances = () => context.app.get(ServiceDirectory).list()[0]!.instances;
  return { ...context, client: context.app.get(Shop), http, instances };
}

export const DOORS = ['a client', 'HttpService', 'HttpService in a protected call'] as const;

/** The same requests, whichever way they are made. */
export async function startDoor(door: (typeof DOORS)[number], spec: AppSpec) {
  const shop = await startShop(spec);
  const send = (method: 'get' | 'post' | 'put', data?: unknown): Promise<any> => {
    if (door === 'a client') return shop.client[method](data);
    const request = async () =>
      (await shop.http.axiosRef.request({ method, url: 'http://shop/items', data })).data;
    return door === 'HttpService' ? request() : shop.resilience.run({ key: 'viaHttp' }, request);
  };
  return { ...shop, send };
}
