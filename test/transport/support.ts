import { Readable } from 'node:stream';
import type { ResilientClientOptions, ServiceOptions } from 'nestjs-breakwater';
import { startShop } from '../http/support.js';
import type { AppSpec } from '../support/app.js';

export const CALLERS = ['a client', 'createFetch', 'HttpService'] as const;
export type Caller = (typeof CALLERS)[number];

/** An app that calls the service `shop` in one of the three ways. `send` gives any status as a reply. */
export async function startCaller(
  caller: Caller,
  shop: ServiceOptions,
  spec: AppSpec = {},
  client: Partial<ResilientClientOptions> = {},
) {
  const app = await startShop(
    { ...spec, options: { services: { shop }, ...spec.options } },
    client,
  );
  const fetch = app.resilience.createFetch({ key: 'fetch' });

  async function send(method: 'get' | 'post' | 'put' = 'get', data?: string | Readable) {
    if (caller === 'createFetch') {
      const init = { method, body: data, duplex: 'half' } as RequestInit;
      const response = await fetch('http://shop/items', init);
      return { status: response.status, body: await response.json() };
    }
    try {
      if (caller === 'a client') return { status: 200, body: await app.client[method](data) };
      const headers = { 'content-type': 'text/plain' };
      const response = await app.http.axiosRef.request({
        method,
        url: 'http://shop/items',
        data,
        headers,
      });
      return { status: response.status, body: response.data };
    } catch (error: any) {
      if (error.upstream) return { status: error.upstream.status, body: error.upstream.body };
      if (error.isAxiosError && error.response)
        return { status: error.response.status, body: error.response.data };
      throw error;
    }
  }
  return { ...app, fetch, send };
}

export const streamOf = (...chunks: string[]) => Readable.from(chunks, { objectMode: false });

/** A token source that gives `token-1`, `token-2` and so on. */
export function countingTokens(expiresIn?: string) {
  const source = {
    fetches: 0,
    fetchToken: async () => ({ token: `token-${++source.fetches}`, expiresIn }),
  };
  return source;
}
