import { HttpService } from '@nestjs/axios';
import type { AxiosInstance } from 'axios';
import NodeFormData from 'form-data';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { firstValueFrom } from 'rxjs';
import { describe, expect, it } from 'vitest';
import { startContext } from '../support/app.js';
import {
  deadUrl,
  errorOf,
  expectSoon,
  hang,
  json,
  loopbackHttp,
  startUpstream,
  status,
  type Behaviour,
} from './support.js';

async function start(behaviours: Behaviour[], module = loopbackHttp()) {
  const stubs = await Promise.all(behaviours.map((behave) => startUpstream(behave)));
  const urls = stubs.map(({ url }) => `${url}/base`);
  const context = await startContext({
    imports: [module],
    options: { services: { Shop: { urls, headers: { 'x-key': 'service' } } } },
  });
  const http = context.app.get(HttpService);
  const loads = () => stubs.map(({ seen }) => seen.length);
  return { ...context, stubs, loads, http, axios: http.axiosRef };
}

it('keeps the base URL, the parameters and the headers of the request', async () => {
  const module = loopbackHttp({ baseURL: 'http://shop/v1', params: { a: 1 } });
  const { http, stubs } = await start([json('ok')], module);
  const config = { params: { b: 2 }, headers: { 'X-Key': 'mine' } };
  await firstValueFrom(http.get('items/a%2Fb?c=3', config));
  expect(stubs[0]!.seen).toMatchObject([
    { url: '/base/v1/items/a%2Fb?c=3&a=1&b=2', headers: { 'x-key': 'mine' } },
  ]);
});

it('sends the credentials in its URL', async () => {
  const { axios, stubs } = await start([json('ok')]);
  await axios.get('http://ann:a%40b@shop/');
  expect(stubs[0]!.seen[0]!.headers.authorization).toBe(`Basic ${btoa('ann:a@b')}`);
});

it('leaves other hosts alone', async () => {
  const other = await startUpstream();
  const { axios, resilience } = await start([hang]);
  await resilience.run({ key: 'other' }, () => axios.get(other.url));
  expect(Object.keys(other.seen[0]!.headers).filter((name) => name.startsWith('x-'))).toEqual([]);
});

it('keeps apart two apps that share an axios instance', async () => {
  const module = loopbackHttp();
  const apps = [await start([json('a')], module), await start([json('b')], module)];
  const answers = await Promise.all(apps.map(({ axios }) => axios.get('http://shop/')));
  expect(answers.map(({ data }) => data)).toEqual(['a', 'b']);
  await apps[1]!.app.close();
  expect((await apps[0]!.axios.get('http://shop/')).data).toBe('a');
});

it('runs interceptors once for each request, and lets them send it again', async () => {
  const { axios, loads, stubs } = await start([status(503), status(401)]);
  const seen: unknown[] = [];
  axios.interceptors.request.use((config) => (seen.push(config.url), config));
  axios.interceptors.response.use(undefined, ({ config }) => {
    stubs[1]!.behave = json('ok');
    seen.push(config.headers.get('x-key'));
    return axios(config);
  });
  expect((await axios.get('http://shop/a')).data).toBe('ok');
  expect(seen).toEqual(['http://shop/a', undefined, 'http://shop/a']);
  expect(loads()).toEqual([1, 2]);
});

it('fails over whatever validateStatus says, and frees the stream that it drops', async () => {
  const endless: Behaviour = (response) => response.writeHead(503).write('busy');
  const { axios, stubs } = await start([endless, json('ok')]);
  const config = { validateStatus: () => true, responseType: 'stream' } as const;
  expect(await text((await axios.get('http://shop/', config)).data)).toBe('"ok"');
  await expectSoon(() => stubs[0]!.seen[0]!.aborted).toBe(true);
});

it('never resends a stream', async () => {
  const { axios, loads } = await start([status(503), json('ok')]);
  await errorOf(axios.put('http://shop/', Readable.from(['a'])));
  expect(loads()).toEqual([1, 0]);
});

it('resends a POST from a command that is marked idempotent', async () => {
  const { axios, resilience } = await start([status(503), json('ok')]);
  const post = () => axios.post('http://shop/', {});
  expect((await resilience.run({ key: 'put', idempotent: true }, post)).data).toBe('ok');
});

it('gives each request of a call its own failover', async () => {
  const { axios, resilience } = await start([status(503), json('ok')]);
  const get = async () => (await axios.get('http://shop/')).data;
  const all = async () => [await get(), await get(), await get()];
  expect(await resilience.run({ key: 'many' }, all)).toEqual(['ok', 'ok', 'ok']);
});

it("sends the nearest deadline, and none with a timed-out call's compensation", async () => {
  const { axios, resilience, clock, stubs } = await start([json('ok')]);
  await axios.get('http://shop/', { timeout: 20_000 });
  const call = errorOf(
    resilience.run({ key: 'outer', timeout: 500 }, async () => {
      await resilience.run({ key: 'inner', timeout: false }, () => axios.get('http://shop/'));
      stubs[0]!.behave = hang;
      void axios.get('http://shop/').catch(() => {});
      await clock.sleep(600);
      await axios.delete('http://shop/').catch(() => {});
    }),
  );
  await stubs[0]!.received(3);
  await clock.advance(600);
  await call;
  await stubs[0]!.received(4);
  const sent = stubs[0]!.seen.map(({ headers }) => headers['x-request-timeout']);
  expect(sent).toEqual(['19750', '450', '450', undefined]);
});

describe.each(['a named service', 'another host'])('a retried body that writes to %s', (where) => {
  async function attemptsOf(
    url: string,
    send: (axios: AxiosInstance, url: string) => Promise<unknown>,
  ) {
    const options = { services: { shop: { urls: [url] } } };
    const { app, resilience } = await startContext({
      imports: [loopbackHttp()],
      options,
      realTime: true,
    });
    let attempts = 0;
    const body = () => (
      attempts++,
      send(app.get(HttpService).axiosRef, where === 'another host' ? url : 'http://shop/')
    );
    await errorOf(resilience.run({ key: 'write', retry: { attempts: 3, delay: 1 } }, body));
    return attempts;
  }

  it('runs again only if its POST cannot have arrived', async () => {
    const post = (axios: AxiosInstance, url: string) => axios.post(url, {});
    const redirecting = await startUpstream(status(303, { location: await deadUrl() }));
    expect(await attemptsOf(await deadUrl(), post)).toBe(3);
    expect(await attemptsOf((await startUpstream(status(500))).url, post)).toBe(1);
    expect(await attemptsOf(redirecting.url, post)).toBe(1);
  });

  it('does not run again once it has used a stream', async () => {
    const { url } = await startUpstream(status(500));
    const form = new NodeFormData();
    form.append('a', 'b');
    expect(await attemptsOf(url, (axios, to) => axios.put(to, form))).toBe(1);
    expect(await attemptsOf(url, (axios, to) => axios.put(to, 'text'))).toBe(3);
  });
});
