import { HttpModule, HttpService } from '@nestjs/axios';
import { Get } from '@nestjs/common';
import { http, HttpResponse } from 'msw';
import { setupServer } from 'msw/node';
import { remote, ResilientClient } from 'nestjs-breakwater';
import type { Stub } from 'nestjs-breakwater/testing';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { describe, expect, it, onTestFinished } from 'vitest';
import { errorOf, expectSoon, startUpstream } from '../http/support.js';
import { startContext } from '../support/app.js';
import { CALLERS, countingTokens, startCaller, streamOf } from './support.js';

const stubbed = (shop: Stub) => ({ options: { stubs: { shop } } as object });

describe.each(CALLERS)('a stub for %s', (caller) => {
  it('outranks urls, and gets the request as a server would', async () => {
    const upstream = await startUpstream();
    const echo: Stub = async (request) =>
      Response.json([
        request.method,
        request.url,
        request.headers.get('authorization'),
        await request.text(),
      ]);
    const { send } = await startCaller(
      caller,
      { urls: [upstream.url], auth: countingTokens() },
      stubbed(echo),
    );
    expect((await send('post', 'text')).body).toEqual([
      'POST',
      'http://shop/items',
      'Bearer token-1',
      'text',
    ]);
    expect((await send('put', streamOf('a', 'b'))).body.at(-1)).toBe('ab');
    expect(upstream.seen).toEqual([]);
  });

  it('may redirect, and may answer with an error', async () => {
    const stub: Stub = ({ url }) =>
      url.endsWith('/moved')
        ? Response.json('gone', { status: 410 })
        : Response.redirect('http://shop/moved');
    expect(await (await startCaller(caller, {}, stubbed(stub))).send()).toEqual({
      status: 410,
      body: 'gone',
    });
  });

  it('lets msw answer, though it starts after the module is defined', async () => {
    const { send } = await startCaller(caller, {}, stubbed(fetch));
    const server = setupServer(http.get('http://shop/items', () => HttpResponse.json({ id: 7 })));
    server.listen({ onUnhandledRequest: 'error' });
    onTestFinished(() => server.close());
    expect(await send()).toEqual({ status: 200, body: { id: 7 } });
  });

  it('lets nock answer', async () => {
    const { default: nock } = await import('nock');
    if (!nock.isActive()) nock.activate();
    nock.disableNetConnect();
    onTestFinished(() => (nock.enableNetConnect(), nock.restore()));
    const headers = { 'content-type': 'application/json', 'content-encoding': 'gzip' };
    nock('http://shop').post('/items', 'text').reply(200, gzipSync('{"id":7}'), headers);
    const { send } = await startCaller(caller, {}, stubbed(fetch));
    expect(await send('post', 'text')).toEqual({ status: 200, body: { id: 7 } });
  });
});

it("outranks a client's url, and is aborted by a timeout on the manual clock", async () => {
  @ResilientClient({ name: 'Shop', url: 'https://127.0.0.1:9/v1' })
  class Shop {
    @Get('items') items(): Promise<unknown> {
      return remote();
    }
  }
  const requests: Request[] = [];
  const stub: Stub = (request) => (requests.push(request), new Promise(() => {}));
  const { app, clock } = await startContext({ providers: [Shop], ...stubbed(stub) });
  const failed = errorOf(app.get(Shop).items());
  await clock.advance('1s');
  expect(await failed).toMatchObject({ code: 'TIMEOUT' });
  expect(requests).toMatchObject([{ url: 'http://shop/items', signal: { aborted: true } }]);
});

it("keeps axios's own encoding, decoding, timeout and errors", async () => {
  let stub: Stub = async (request) => new Response((await request.formData()).get('name'));
  const { app } = await startContext({
    imports: [HttpModule.register({})],
    ...stubbed((request) => stub(request)),
  });
  const axios = app.get(HttpService).axiosRef;
  const { data } = await axios.postForm(
    'http://shop/',
    { name: 'Ann' },
    { responseType: 'stream' },
  );
  expect(await text(data)).toBe('Ann');

  stub = () => Promise.reject(Object.assign(new Error(), { code: 'ECONNREFUSED' }));
  expect(await errorOf(axios.get('http://shop/'))).toMatchObject({
    isAxiosError: true,
    code: 'ECONNREFUSED',
  });

  const requests: Request[] = [];
  stub = (request) => (requests.push(request), new Promise(() => {}));
  expect(await errorOf(axios.get('http://shop/', { timeout: 20 }))).toMatchObject({
    code: 'ECONNABORTED',
  });
  await expectSoon(() => requests[0]!.signal.aborted).toBe(true);
});
