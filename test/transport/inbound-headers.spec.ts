import { HttpService } from '@nestjs/axios';
import { Body, Controller, Headers, Post, Req } from '@nestjs/common';
import FormDataStream from 'form-data';
import { remote, ResilientClient } from 'nestjs-breakwater';
import { PassThrough } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { loopbackHttp, startUpstream } from '../http/support.js';
import { startApp } from '../support/app.js';
import { CALLERS, streamOf, type Caller } from './support.js';

function formOf<Form extends FormData | FormDataStream>(form: Form): Form {
  form.append('a', '1');
  return form;
}

/** A gateway that passes all its inbound headers on, with a body of its own. */
async function start(caller: Caller) {
  const upstream = await startUpstream();
  let bodyFor: (request: any) => any;
  @ResilientClient({ name: 'shop' })
  class Shop {
    @Post() send(@Body() body: unknown, @Headers() headers: object): Promise<unknown> {
      return remote(body, headers);
    }
  }
  @Controller()
  class Gateway {
    @Post() async pass(@Req() request: any) {
      const [body, { headers }] = [bodyFor(request), request];
      if (caller === 'a client') await app.get(Shop).send(body, headers);
      else if (caller === 'HttpService')
        await app.get(HttpService).axiosRef.post('http://shop/', body, { headers });
      else await shopFetch('http://shop/', { method: 'POST', headers, body, duplex: 'half' });
    }
  }
  const { app, url, resilience } = await startApp('express', {
    imports: [loopbackHttp()],
    controllers: [Gateway],
    providers: [Shop],
    options: { services: { shop: { urls: [upstream.url] } } },
  });
  const shopFetch = resilience.createFetch({ key: 'shop' });
  return async (inbound: RequestInit, outbound: typeof bodyFor) => {
    bodyFor = outbound;
    expect((await fetch(url, { method: 'POST', ...inbound })).status).toBe(201);
    const { headers, body } = upstream.seen.at(-1)!;
    const type = headers['content-type'];
    const fields = async () => [
      ...(await new Response(body, { headers: { 'content-type': type! } }).formData()),
    ];
    return { headers, type, body, fields };
  };
}

describe.each(CALLERS)('inbound headers passed on through %s', (caller) => {
  const upload = { body: formOf(new FormData()) };
  const json = { body: '{"long":"inbound"}', headers: { 'content-type': 'application/json' } };
  const ourJson = () => (caller === 'createFetch' ? '{"a":1}' : { a: 1 });

  it('label JSON as JSON after an upload', async () => {
    const pass = await start(caller);
    const expected = { type: 'application/json', body: '{"a":1}' };
    expect(await pass(upload, ourJson)).toMatchObject(expected);
    if (caller === 'createFetch') return;
    const image = { body: 'png', headers: { 'content-type': 'image/png' } };
    expect(await pass(image, ourJson)).toMatchObject(expected);
  });

  it('leave a form its own type', async () => {
    const pass = await start(caller);
    const forms = [() => new URLSearchParams('a=1'), () => formOf(new FormData())];
    if (caller !== 'createFetch') forms.push(() => formOf(new FormDataStream()) as never);
    for (const inbound of [upload, json])
      for (const form of forms)
        expect(await (await pass(inbound, form)).fields()).toEqual([['a', '1']]);
  });

  it('bring no length or encoding of the inbound body', async () => {
    const pass = await start(caller);
    for (const inbound of [upload, json])
      expect((await pass(inbound, () => streamOf('hi'))).body).toBe('hi');
    const packed = {
      body: gzipSync(json.body),
      headers: { ...json.headers, 'content-encoding': 'gzip' },
    };
    expect((await pass(packed, ourJson)).headers).not.toHaveProperty('content-encoding');
  });

  it('keep the type of an upload that is piped on', async () => {
    const pass = await start(caller);
    expect(await (await pass(upload, (request) => request)).fields()).toEqual([['a', '1']]);
    if (caller === 'a client') return;
    const piped = await pass(upload, (request) => request.pipe(new PassThrough()));
    expect(await piped.fields()).toEqual([['a', '1']]);
  });
});
