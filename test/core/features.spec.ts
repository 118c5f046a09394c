import { Get, Injectable, Module, Scope } from '@nestjs/common';
import { LazyModuleLoader } from '@nestjs/core';
import {
  remote,
  ResilienceModule,
  ResilienceService,
  Resilient,
  ResilientClient,
} from 'nestjs-breakwater';
import { setImmediate } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { startUpstream } from '../http/support.js';
import { startContext } from '../support/app.js';
import { errorOf } from './helpers.js';

it("takes services, commands and groups from other modules, in time for a hook's first call", async () => {
  const upstream = await startUpstream();
  @Injectable()
  class Config {
    // A protected method here must not leave the options and this class waiting for each other.
    @Resilient() async unused() {}
    readonly url = upstream.url;
  }
  @Module({ providers: [Config], exports: [Config] })
  class ConfigModule {}
  @ResilientClient({ name: 'shop' })
  class Shop {
    early: unknown;
    @Get('items') list(): Promise<unknown> {
      return remote();
    }
    async onModuleInit() {
      this.early = await this.list();
    }
  }
  @Module({
    imports: [
      ResilienceModule.forFeatureAsync({
        imports: [ConfigModule],
        inject: [Config],
        useFactory: (config: Config) =>
          setImmediate({ services: { shop: { urls: [config.url] } } }),
      }),
      ResilienceModule.forFeature({
        commands: { 'Shop.list': { timeout: 300, retry: true } },
        groups: { shop: { bulkhead: { maxConcurrent: 3 } } },
      }),
    ],
    providers: [Shop],
  })
  class ShopModule {}

  const options = {
    services: { shop: { headers: { 'x-from': 'root' } } },
    commands: { 'Shop.list': { timeout: 300 } },
  };
  const { app, resilience } = await startContext({ imports: [ShopModule], options });
  expect(app.get(Shop).early).toBe('ok');
  expect(upstream.seen).toMatchObject([{ headers: { 'x-from': 'root' } }]);
  expect(resilience.command('Shop.list').options).toMatchObject({
    timeout: 300,
    retry: { attempts: 3 },
    bulkhead: { maxConcurrent: 3 },
  });
});

it('stops the boot with every conflict and mistake, and quotes no value', async () => {
  const feature = (timeout: number, authorization: string) =>
    ResilienceModule.forFeature({
      commands: { it: { timeout } },
      services: { shop: { urls: ['http://127.0.0.1:1'], headers: { authorization } } },
    });
  const imports = [
    feature(1, 'secret a'),
    feature(2, 'secret b'),
    ResilienceModule.forFeature({ defaults: {} } as {}),
  ];
  const { mistakes, message } = await errorOf(startContext({ imports }));
  expect(mistakes).toEqual([
    expect.stringContaining('commands.it.timeout conflicts'),
    expect.stringContaining('services.shop.headers.authorization conflicts'),
    expect.stringContaining('defaults is not an option'),
  ]);
  expect(message).not.toContain('secret');
});

@Injectable({ scope: Scope.REQUEST })
class PerRequest {}
@Module({ providers: [PerRequest], exports: [PerRequest] })
class PerRequestModule {}

it.each([
  [ResilienceService, 'cannot inject a provider of ResilienceModule'],
  [PerRequest, 'cannot inject a request-scoped provider'],
])('stops a boot that would wait for ever', async (token, why) => {
  const feature = ResilienceModule.forFeatureAsync({
    imports: [PerRequestModule],
    inject: [token],
    useFactory: () => ({}),
  });
  await expect(startContext({ imports: [feature] })).rejects.toThrow(why);
});

it('refuses the options of a lazy module, which would come too late', async () => {
  @Module({ imports: [ResilienceModule.forFeature({ commands: { it: { timeout: 1 } } })] })
  class Lazy {}
  const { app } = await startContext();
  await expect(app.get(LazyModuleLoader).load(() => Lazy)).rejects.toThrow('a lazy module');
});
