import { ApolloDriver } from '@nestjs/apollo';
import {
  Controller,
  Get,
  Inject,
  Injectable,
  Module,
  Post,
  Put,
  Redirect,
  Scope,
} from '@nestjs/common';
import { LazyModuleLoader, REQUEST } from '@nestjs/core';
import { GraphQLModule, Mutation, Query, Resolver } from '@nestjs/graphql';
import { currentCall, Resilient, ResilientDefaults } from 'nestjs-breakwater';
import { Observable, throwError } from 'rxjs';
import { describe, expect, it } from 'vitest';
import { PLATFORMS, startApp, startContext } from '../support/app.js';

describe('an inherited cache', () => {
  it('reaches known reads and methods that ask for it, and one warning names the rest', async () => {
    @Controller()
    @ResilientDefaults({ cache: { keyBy: () => 'all', ttl: '1m' } })
    class Queue {
      runs = 0;
      @Resilient() async take() {
        return ++this.runs;
      }
      @Resilient() @Put() async put() {
        return ++this.runs;
      }
      @Resilient({ cache: false }) async declined() {
        return ++this.runs;
      }
      @Resilient() @Get() async get() {
        return ++this.runs;
      }
      @Resilient() @Query(() => Number) async query() {
        return ++this.runs;
      }
      @Resilient({ cache: true }) async asked() {
        return ++this.runs;
      }
      @Resilient() async configured() {
        return ++this.runs;
      }
    }
    const options = { commands: { 'Queue.configured': { cache: true } } };
    const { app, logs } = await startContext({ controllers: [Queue], options });
    const queue = app.get(Queue);
    const cached = [];
    for (const name of ['take', 'put', 'declined', 'get', 'query', 'asked', 'configured'] as const)
      if ((await queue[name]()) === (await queue[name]())) cached.push(name);
    expect(cached).toEqual(['get', 'query', 'asked', 'configured']);
    expect(logs.filter((line) => line.startsWith('warn'))).toEqual([
      expect.stringContaining('An inherited cache is off for Queue.take, Queue.put:'),
    ]);
  });
});

describe.each(PLATFORMS)("a service's class default, on %s", (platform) => {
  const BUSY = { busy: true };
  @Injectable()
  @ResilientDefaults({ defaultFallback: async () => BUSY })
  class Orders {
    @Resilient() async save(): Promise<object> {
      throw new Error('down');
    }
    @Resilient() watch(): Observable<object> {
      return throwError(() => new Error('down'));
    }
    @Resilient({ fallback: () => ({ queued: true }) }) async queue(): Promise<object> {
      throw new Error('down');
    }
  }
  @Controller()
  class Routes {
    constructor(private readonly orders: Orders) {}
    @Post('plain') plain() {
      return this.orders.save();
    }
    @Post('protected') @Resilient() protected(): Promise<object> {
      return this.orders.save();
    }
    @Post('observable') observable() {
      return this.orders.watch();
    }
    @Post('redirect') @Redirect('/read') redirect() {
      return this.orders.save();
    }
    @Post('built') async built() {
      return { ...(await this.orders.save()) };
    }
    @Post('constant') constant() {
      return BUSY;
    }
    @Post('own') own() {
      return this.orders.queue();
    }
    @Get('read') read() {
      return this.orders.save();
    }
  }

  it('is a 503 when a write returns that very object, and only then', async () => {
    const { url } = await startApp(platform, { controllers: [Routes], providers: [Orders] });
    const post = (path: string) => fetch(`${url}/${path}`, { method: 'POST' });
    for (const path of ['plain', 'protected', 'observable']) {
      const reply = await post(path);
      expect({ path, status: reply.status, body: await reply.json() }).toEqual({
        path,
        status: 503,
        body: BUSY,
      });
    }
    expect((await post('redirect')).status).toBe(503);
    for (const path of ['built', 'constant', 'own'])
      expect({ path, status: (await post(path)).status }).toEqual({ path, status: 201 });
    expect((await fetch(`${url}/read`)).status).toBe(200);
  });
});

it("makes a GraphQL mutation that returns a service's class default an error", async () => {
  @Injectable()
  @ResilientDefaults({ defaultFallback: () => ['busy'] })
  class Orders {
    @Resilient() async save(): Promise<string[]> {
      throw new Error('down');
    }
  }
  @Resolver()
  class Api {
    constructor(private readonly orders: Orders) {}
    @Query(() => [String]) read() {
      return this.orders.save();
    }
    @Mutation(() => [String]) write() {
      return this.orders.save();
    }
  }
  const imports = [GraphQLModule.forRoot({ driver: ApolloDriver, autoSchemaFile: true })];
  const { url } = await startApp('express', { imports, providers: [Api, Orders] });
  const ask = async (query: string) => {
    const headers = { 'content-type': 'application/json' };
    return (
      await fetch(`${url}/graphql`, { method: 'POST', headers, body: JSON.stringify({ query }) })
    ).json();
  };
  expect(await ask('{ read }')).toEqual({ data: { read: ['busy'] } });
  expect(await ask('mutation { write }')).toMatchObject({
    data: null,
    errors: [{ message: 'Service Unavailable' }],
  });
});

describe('protection reaches what a factory makes', () => {
  class Made {
    @Resilient() async key() {
      return currentCall()?.key;
    }
  }

  it.each([
    ['in request scope', { scope: Scope.REQUEST }],
    ['that needs the request', { inject: [REQUEST] }],
    ['that is transient', { scope: Scope.TRANSIENT }],
  ])('%s', async (_, scope) => {
    @Controller()
    class Routes {
      constructor(@Inject('made') private readonly made: Made) {}
      @Get() get() {
        return this.made.key();
      }
    }
    const providers = [{ provide: 'made', useFactory: () => new Made(), ...scope }];
    const { url } = await startApp('express', { controllers: [Routes], providers });
    for (let request = 0; request < 2; request++)
      expect(await (await fetch(url)).text()).toBe('Made.key');
  });

  it('in a lazy module, from its first call', async () => {
    @Module({
      providers: [
        { provide: 'made', useFactory: async () => new Made() },
        { provide: 'given', useValue: new Made() },
        { provide: 'scoped', useFactory: () => new Made(), scope: Scope.REQUEST },
        { provide: 'warm', inject: ['made'], useFactory: (made: Made) => made.key() },
      ],
    })
    class Lazy {}
    const { app } = await startContext();
    const lazy = await app.get(LazyModuleLoader).load(() => Lazy);
    expect(lazy.get('warm')).toBe('Made.key');
    expect(await lazy.get('given').key()).toBe('Made.key');
    expect(await (await lazy.resolve('scoped')).key()).toBe('Made.key');
  });
});

it("reports a scoped provider's misspelt fallback at its first call, which still runs", async () => {
  @Injectable({ scope: Scope.REQUEST })
  class Orders {
    spare = () => 'spare';
    @Resilient({ fallback: 'spar' as string }) async list() {
      return 'real';
    }
  }
  const { app, logs } = await startContext({ providers: [Orders] });
  for (let call = 0; call < 2; call++)
    expect(await (await app.resolve(Orders)).list()).toBe('real');
  expect(logs.filter((line) => line.startsWith('error'))).toEqual([
    expect.stringContaining('Orders.list: fallback "spar" is not a method of Orders'),
  ]);
});

it('refuses a retry that commands gives a write, unless a Spring file said it', async () => {
  @Controller()
  class Orders {
    @Post() @Resilient() async create() {}
  }
  const commands = { 'Orders.create': { retry: true } };
  await expect(startContext({ controllers: [Orders], options: { commands } })).rejects.toThrow(
    'retry could send this write twice',
  );
  const options = { commands, matchCommand: () => [] };
  const { resilience } = await startContext({ controllers: [Orders], options });
  expect(resilience.command('Orders.create').options.retry).toBe(false);
});
