import { Controller, Get, Injectable, Post, Res, Scope } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import {
  Resilient,
  ResilientDefaults,
  ResilienceConfigError,
  ResilienceModule,
} from 'nestjs-breakwater';
import { expect, it } from 'vitest';
import { startContext, type AppSpec } from '../support/app.js';
import { errorOf } from './helpers.js';

async function mistakesOf(spec: AppSpec): Promise<string[]> {
  const error = await errorOf(startContext(spec));
  expect(error).toBeInstanceOf(ResilienceConfigError);
  for (const mistake of error.mistakes) expect(error.message).toContain(mistake);
  return error.mistakes;
}

function serviceWith(options: any) {
  @Injectable()
  class Orders {
    @Resilient(options)
    async list() {}
  }
  return Orders;
}

it('lists every mistake at once, with class, method and option', async () => {
  @Injectable()
  @ResilientDefaults({ bulkhead: { maxConcurent: 5 } } as any)
  class Orders {
    @Resilient({ timeOut: 5, circuitBreaker: { failureRate: 0.5 }, fallback: 'noOrder' } as any)
    async list() {}

    @Resilient({ fallback: 'pong' })
    async ping(): Promise<void> {}

    @Resilient({ fallback: 'ping' })
    async pong(): Promise<void> {}

    noOrders() {}
  }
  const options: any = { defaults: { timeout: NaN }, comands: {} };
  expect((await mistakesOf({ providers: [Orders], options })).toSorted()).toEqual([
    'Orders @ResilientDefaults: bulkhead.maxConcurent is not an option; did you mean "maxConcurrent"?',
    'Orders.list: circuitBreaker.failureRate must be a percentage from 1 to 100, not 0.5; if you mean 50%, write 50',
    'Orders.list: fallback "noOrder" is not a method of Orders; did you mean "noOrders"?',
    'Orders.list: timeOut is not an option; did you mean "timeout"?',
    'Orders.ping: fallback forms a cycle: ping -> pong -> ping',
    'ResilienceModule: comands is not an option; did you mean "commands"?',
    expect.stringMatching(/^ResilienceModule: defaults.timeout must be a duration .*, not NaN$/),
  ]);
});

it.each([
  [{ timeout: 0 }, 'timeout'],
  [{ timeout: -1 }, 'timeout'],
  [{ timeout: '' }, 'timeout'],
  [{ timeout: null }, 'timeout'],
  [{ timeout: '2 weeks' }, 'timeout'],
  [{ timeout: 2 ** 31 }, 'timeout'],
  [{ circuitBreaker: 'on' }, 'circuitBreaker'],
  [{ circuitBreaker: { failureRate: 101 } }, 'circuitBreaker.failureRate'],
  [{ circuitBreaker: { force: 'half' } }, 'circuitBreaker.force'],
  [{ circuitBreaker: { slowCall: {} } }, 'circuitBreaker.slowCall.duration'],
  [{ bulkhead: { maxConcurrent: 1.5 } }, 'bulkhead.maxConcurrent'],
  [{ bulkhead: { maxQueue: '' } }, 'bulkhead.maxQueue'],
  [{ ignoreErrors: [() => true] }, 'ignoreErrors'],
  [{ fallback: 5 }, 'fallback'],
  [{ key: '' }, 'key'],
  [{ rateLimit: {} }, 'rateLimit.limit'],
  [{ cache: { ttl: '1s' } }, 'cache.keyBy'],
  [{ critical: true, partitionBy: () => 'a' }, 'critical'],
])('refuses %j', async (options, option) => {
  expect(await mistakesOf({ providers: [serviceWith(options)] })).toEqual([
    expect.stringContaining(`Orders.list: ${option} `),
  ]);
});

it('refuses two classes whose default keys collide', async () => {
  const providers = [serviceWith({}), { provide: 'other', useClass: serviceWith({}) }];
  expect(await mistakesOf({ providers })).toEqual([
    expect.stringContaining('Orders.list: two classes are named Orders'),
  ]);
});

it('refuses conflicting settings for a key or a group, unless the module settles them', async () => {
  @Injectable()
  class Stock {
    @Resilient({ key: 'stock', timeout: 100 })
    async read() {}

    @Resilient({ key: 'stock', timeout: '2s' })
    async write() {}

    @Resilient({ group: 'db', bulkhead: { maxConcurrent: 5, maxWait: 1 } })
    async count() {}

    @Resilient({ group: 'db', bulkhead: { maxConcurrent: 9, maxWait: 2 } })
    async sum() {}
  }
  expect(await mistakesOf({ providers: [Stock] })).toEqual([
    'Key "stock": timeout conflicts: Stock.read sets 100 and Stock.write sets 2000',
    expect.stringContaining(
      'Group "db": bulkhead.maxConcurrent conflicts: Stock.count sets 5 and Stock.sum sets 9',
    ),
  ]);
  const options = {
    commands: { stock: { timeout: 7 } },
    groups: { db: { bulkhead: { maxConcurrent: 3 } } },
  };
  const { resilience } = await startContext({ providers: [Stock], options });
  expect(resilience.command('stock').options.timeout).toBe(7);
  expect(resilience.command('Stock.sum').options.bulkhead).toMatchObject({
    maxConcurrent: 3,
    maxWait: 2,
  });
});

it('refuses a default fallback where its value would be lost, and a retry on a write', async () => {
  @Controller()
  @ResilientDefaults({ defaultFallback: () => 'busy', retry: true })
  class Api {
    @Get('a')
    @Resilient()
    async raw(@Res() _response: unknown) {}

    @Get('b')
    @Resilient()
    async passthrough(@Res({ passthrough: true }) _response: unknown) {}

    @Resilient()
    @MessagePattern('sum')
    async message() {}

    @MessagePattern('count')
    @Resilient({ fallback: false })
    async optedOut() {}

    @MessagePattern('chain')
    @Resilient({ fallback: 'passthrough' })
    async chained(_payload: unknown) {}

    @Post('c')
    @Resilient({ retry: { attempts: 2 } })
    async create() {}

    @Post('d')
    @Resilient()
    async inherits() {}
  }
  expect((await mistakesOf({ controllers: [Api] })).toSorted()).toEqual([
    expect.stringMatching(/^Api.chained: defaultFallback .*message handler/),
    expect.stringMatching(/^Api.create: retry .*idempotent: true/),
    expect.stringMatching(/^Api.message: defaultFallback .*message handler/),
    expect.stringMatching(/^Api.raw: defaultFallback .*@Res\(\)/),
  ]);
});

it.each([{ context: false }, { interceptor: false }])(
  'refuses options that need the request scope with %j',
  async (off) => {
    const providers = [serviceWith({ cache: { scope: 'request' } })];
    const mistakes = await mistakesOf({
      providers,
      options: { ...off, inbound: { deadline: true } },
    });
    expect(mistakes).toEqual(Array(2).fill(expect.stringContaining('needs the request scope')));
  },
);

it('refuses a second forRoot', async () => {
  const imports = [ResilienceModule.forRoot({ defaults: { timeout: 5 } })];
  expect(await mistakesOf({ imports, providers: [serviceWith({})] })).toEqual([
    expect.stringContaining('it is set up 2 times'),
  ]);
});

it.each([Scope.DEFAULT, Scope.REQUEST])(
  'accepts a fallback that is a property, in scope %i',
  async (scope) => {
    @Injectable({ scope })
    class Orders {
      spare = () => 'spare';

      @Resilient({ fallback: 'spare' })
      async list(): Promise<string> {
        throw new Error('boom');
      }
    }
    const { app } = await startContext({ providers: [Orders] });
    expect(await (await app.resolve(Orders)).list()).toBe('spare');
  },
);

it('only warns of a commands key that matches nothing', async () => {
  const { logs } = await startContext({
    providers: [serviceWith({})],
    options: { commands: { 'Order.list': {}, 'Orders.list': {} } },
  });
  expect(logs.filter((line) => line.startsWith('warn'))).toEqual([
    expect.stringContaining(
      'commands["Order.list"] matches nothing yet; did you mean "Orders.list"?',
    ),
  ]);
});

it('checks the options of an overridden method too', async () => {
  @Injectable()
  class Derived extends serviceWith({ timeout: -1 }) {
    override async list() {}
  }
  expect(await mistakesOf({ providers: [Derived] })).toEqual([
    expect.stringContaining('Orders.list: timeout'),
  ]);
});
