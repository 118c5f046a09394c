import { HttpModule, HttpService } from '@nestjs/axios';
import { Body, Get, Param, Post, Put, type Provider } from '@nestjs/common';
import { remote, ResilientClient, type ResilienceModuleOptions } from 'nestjs-breakwater';
import { deadUrl, json, startUpstream, type Behaviour } from '../http/support.js';
import { startContext } from '../support/app.js';

/** The path says how the upstream answers: `hang…` never, `fail…` with a 503, `deny…` with a 401. */
const byPath: Behaviour = (response, request) => {
  if (request.url.startsWith('/hang')) return;
  const status = request.url.startsWith('/fail')
    ? 503
    : request.url.startsWith('/deny')
      ? 401
      : 200;
  json('ok', status)(response, request);
};

/** An app that reaches one upstream through a client and through `HttpService`, and one that is down. */
export async function startShop(options?: ResilienceModuleOptions, providers: Provider[] = []) {
  const upstream = await startUpstream(byPath);

  @ResilientClient({ name: 'shop', url: upstream.url })
  class Shop {
    @Get(':path') get(@Param('path') path: string): Promise<unknown> {
      return remote(path);
    }
    @Post(':path') post(@Param('path') path: string): Promise<unknown> {
      return remote(path);
    }
    @Put(':path') put(@Param('path') path: string, @Body() body: unknown): Promise<unknown> {
      return remote(path, body);
    }
  }

  const downUrl = await deadUrl();
  @ResilientClient({ name: 'down', url: downUrl })
  class Down {
    @Post('charge') post(): Promise<unknown> {
      return remote();
    }
  }

  const context = await startContext({
    imports: [HttpModule.register({ proxy: false, baseURL: upstream.url })],
    providers: [Shop, Down, ...providers],
    options,
  });
  const { app } = context;
  const paths = () => upstream.seen.map(({ url }) => url.slice(1));
  const http = app.get(HttpService).axiosRef;
  return { ...context, upstream, paths, downUrl, http, shop: app.get(Shop), down: app.get(Down) };
}

export type Shop = Awaited<ReturnType<typeof startShop>>;

/** The ways in which a body can send a POST. */
export const POSTS: [string, (app: Shop, path: string) => Promise<unknown>][] = [
  ['a client', ({ shop }, path) => shop.post(path)],
  ['HttpService', ({ http }, path) => http.post(path)],
];
