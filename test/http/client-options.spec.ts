import { All, Body, Controller, Get, Injectable, Param, Post, Req } from '@nestjs/common';
import { remote, Resilient, ResilientClient } from 'nestjs-breakwater';
import { expect, it } from 'vitest';
import { startApp, startContext, type AppSpec } from '../support/app.js';
import { deadUrl, errorOf, startUpstream } from './support.js';

const mistakesOf = async (spec: AppSpec) => (await errorOf(startContext(spec))).mistakes;

it('ranks the method, then the client, then the service, then the defaults', async () => {
  @ResilientClient({ name: 'shop', timeout: 3000 })
  class Shop {
    @Get('a') a(): Promise<void> {
      return remote();
    }
    @Resilient({ timeout: 4000 }) @Get('b') b(): Promise<void> {
      return remote();
    }
  }
  const { resilience } = await startContext({
    providers: [Shop],
    options: {
      defaults: { timeout: 100, circuitBreaker: { minimumCalls: 1, openFor: 77 } },
      services: {
        shop: { urls: [await deadUrl()], timeout: 200, circuitBreaker: { minimumCalls: 2 } },
      },
    },
  });
  const inherited = { group: 'shop', circuitBreaker: { minimumCalls: 2, openFor: 77 } };
  expect(resilience.commands().map(({ options }) => options)).toMatchObject([
    { key: 'Shop.b', timeout: 4000, ...inherited },
    { key: 'Shop.a', timeout: 3000, ...inherited },
  ]);
});

it('can share its routes with a controller through a base class', async () => {
  class Api {
    @Get('echo/:word') echo(@Param('word') word: string): Promise<unknown> {
      return this.answer(word);
    }
    protected answer(word: string): Promise<unknown> {
      return remote(word);
    }
  }
  @Controller()
  class Server extends Api {
    protected override async answer(word: string) {
      return { word };
    }
  }
  const server = await startApp('express', { controllers: [Server] });
  @ResilientClient({ name: 'echo', url: server.url })
  class Client extends Api {}
  const { app, resilience } = await startContext({ providers: [Client] });
  expect(await app.get(Client).echo('a/b')).toEqual({ word: 'a/b' });
  expect(resilience.command('Client.echo').stats().counts.success).toBe(1);
  expect(server.resilience.commands()).toEqual([]);
});

it('lets a fixed URL place the service for its other clients', async () => {
  const upstream = await startUpstream();
  class Api {
    @Get() get(): Promise<unknown> {
      return remote();
    }
  }
  @ResilientClient({ name: 'shop' })
  class ByName extends Api {}
  @ResilientClient({ name: 'shop', url: `${upstream.url}/base/` })
  class ByUrl extends Api {}
  const { app } = await startContext({
    providers: [ByName, ByUrl],
    options: { services: { shop: { headers: { 'X-Key': 'k' } } } },
  });
  await app.get(ByName).get();
  expect(upstream.seen).toMatchObject([{ url: '/base/', headers: { 'x-key': 'k' } }]);
});

it('lists every route that does not match its parameters', async () => {
  @Injectable()
  class Unrelated {}
  @ResilientClient({ name: 'shop', url: await deadUrl(), fallback: Unrelated })
  class Shop {
    @Get(':id') misspelt(@Param('idd') id: string): Promise<void> {
      return remote(id);
    }
    @Get() bare(id: string, @Req() request: object): Promise<void> {
      return remote(id, request);
    }
    @Get() withBody(@Body() body: object): Promise<void> {
      return remote(body);
    }
    @All('a{/b}') vague(): Promise<void> {
      return remote();
    }
    noRoute(@Param('id') id: string): Promise<void> {
      return remote(id);
    }
    @Post() @Resilient({ retry: true }) write(): Promise<void> {
      return remote();
    }
  }
  expect((await mistakesOf({ providers: [Shop] })).toSorted()).toEqual([
    "Shop @ResilientClient: fallback Unrelated has none of the client's methods",
    'Shop @ResilientClient: fallback Unrelated is not a provider of any module',
    'Shop.bare: parameter 1 needs @Param, @Query, @Headers or @Body',
    'Shop.bare: parameter 2 needs @Param, @Query, @Headers or @Body',
    'Shop.misspelt: @Param("idd") is not in its route; did you mean "id"?',
    'Shop.misspelt: its route has :id, but no @Param("id")',
    'Shop.noRoute: it needs a route decorator, such as @Get',
    'Shop.vague: @All does not say which HTTP method to send',
    'Shop.vague: its route must be one path, with only :name and *name in it to fill in',
    'Shop.withBody: a GET request cannot have a @Body',
    expect.stringMatching(/^Shop.write: retry could send this write twice/),
  ]);
});

it('does not compile a fallback class whose method does not fit', async () => {
  @Injectable()
  class Spare {
    get(id: number) {
      return id;
    }
  }
  // @ts-expect-error -- `get` must take a string and give one
  @ResilientClient({ name: 'shopp', fallback: Spare })
  class Shop {
    @Get(':id') get(@Param('id') id: string): Promise<string> {
      return remote(id);
    }
  }
  const options = { services: { shop: { urls: [await deadUrl()] } } };
  expect(await mistakesOf({ providers: [Shop, Spare], options })).toEqual([
    expect.stringMatching(/^Shop @ResilientClient: nothing says where "shopp" is.*mean "shop"/),
  ]);
});

it('lists bad service options without quoting secrets', async () => {
  const services: any = {
    a: { urls: ['user:secret@127.0.0.1'], failovr: 1, timeout: NaN },
    b: { dns: 'not a name', dnsServers: ['nowhere'], headers: { key: 'secret\n' } },
    c: { urls: ['http://user:1/secret@127.0.0.1'], tls: { key: 'secret' } },
  };
  const mistakes = await mistakesOf({ options: { services, discovery: {} as any } });
  expect(mistakes.map((line: string) => line.split(' ')[1])).toEqual([
    ...[
      'a.urls.0',
      'a.failovr',
      'a.timeout',
      'b.dns',
      'b.dnsServers',
      'b.headers',
      'c.urls.0',
      'c.tls',
    ].map((path) => `services.${path}`),
    'discovery',
  ]);
  expect(mistakes.join()).not.toContain('secret');
});

it('refuses a service that is in two places', async () => {
  const both = { urls: [await deadUrl()], dns: 'a.test:1', dnsServers: ['127.0.0.1:1'] };
  expect(await mistakesOf({ options: { services: { both } } })).toEqual([
    'ResilienceModule: services.both has both urls and dns; keep one',
  ]);
});
