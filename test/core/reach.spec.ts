import { HttpModule, HttpService } from '@nestjs/axios';
import { Inject, Injectable, Logger, Module, Scope, type OnModuleInit } from '@nestjs/common';
import { LazyModuleLoader, ModuleRef } from '@nestjs/core';
import { Test } from '@nestjs/testing';
import { currentCall, Resilient, ResilienceModule, ResilienceService } from 'nestjs-breakwater';
import { once } from 'node:events';
import { describe, expect, it, vi } from 'vitest';
import { recordingLogger, startContext } from '../support/app.js';
import { startStub } from '../support/stub.js';
import { never, track } from './helpers.js';

class Base {
  @Resilient()
  async key(): Promise<string | undefined> {
    return currentCall()?.key;
  }
}

describe('protection reaches', () => {
  it.each([Scope.DEFAULT, Scope.REQUEST, Scope.TRANSIENT])(
    'an inherited method in scope %i, under the concrete name',
    async (scope) => {
      @Injectable({ scope })
      class Orders extends Base {}
      const { app, resilience } = await startContext({ providers: [Orders] });
      expect(resilience.commands().map(({ key }) => key)).toEqual(['Orders.key']);
      expect(await (await app.resolve(Orders)).key()).toBe('Orders.key');
    },
  );

  it('a call from the same class', async () => {
    @Injectable()
    class Orders {
      list() {
        return this.fetch();
      }

      @Resilient({ fallback: () => 'spare' })
      fetch(): Promise<string> {
        return never();
      }
    }
    const { app, clock } = await startContext({ providers: [Orders] });
    const result = app.get(Orders).list();
    await clock.advance('1s');
    expect(await result).toBe('spare');
  });

  it('instances from useFactory and useValue', async () => {
    class Made extends Base {}
    class Given extends Base {}
    const { app } = await startContext({
      providers: [
        { provide: 'made', useFactory: async () => new Made() },
        { provide: 'given', useValue: new Given() },
      ],
    });
    expect([await app.get('made').key(), await app.get('given').key()]).toEqual([
      'Made.key',
      'Given.key',
    ]);
  });

  it('calls during the boot, even when the options are slow to come', async () => {
    @Injectable()
    class Early extends Base implements OnModuleInit {
      atInit: unknown;
      async onModuleInit() {
        this.atInit = await this.key();
      }
    }
    const module = await Test.createTestingModule({
      imports: [
        ResilienceModule.forRootAsync({
          useFactory: () => new Promise((resolve) => setImmediate(resolve, {})) as Promise<{}>,
        }),
      ],
      providers: [
        Early,
        { provide: 'warm', inject: [Early], useFactory: (early: Early) => early.key() },
      ],
    }).compile();
    await module.init();
    expect([module.get('warm'), module.get(Early).atInit]).toEqual(['Early.key', 'Early.key']);
    await module.close();
  });

  it("a class that the module's own options depend on", async () => {
    @Injectable()
    class RemoteConfig extends Base {}
    @Injectable()
    class Settings {
      constructor(@Inject(RemoteConfig) readonly remote: RemoteConfig) {}
    }
    @Module({ providers: [RemoteConfig, Settings], exports: [Settings] })
    class SettingsModule {}
    const root = ResilienceModule.forRootAsync({
      imports: [SettingsModule],
      inject: [Settings],
      useFactory: () => ({ defaults: { timeout: '3s' } }),
    });
    const module = await Test.createTestingModule({ imports: [root] }).compile();
    await module.init();
    expect(await module.get(RemoteConfig).key()).toBe('RemoteConfig.key');
    expect(module.get(ResilienceService).command('RemoteConfig.key').options.timeout).toBe(3000);
    await module.close();
  });

  it('classes that are loaded or created later', async () => {
    @Injectable()
    class Lazy extends Base {}
    @Injectable()
    class Created extends Base {}
    @Module({ providers: [Lazy] })
    class LazyModule {}
    const { app } = await startContext();
    const loaded = await app.get(LazyModuleLoader).load(() => LazyModule);
    const created = await app.get(ModuleRef).create(Created);
    expect([await loaded.get(Lazy).key(), await created.key()]).toEqual([
      'Lazy.key',
      'Created.key',
    ]);
  });

  it("a factory's instance that another factory calls during the boot", async () => {
    class Made extends Base {}
    const providers = [
      {
        provide: 'made',
        inject: [ResilienceService],
        useFactory: () => new Promise((resolve) => setImmediate(resolve, new Made())),
      },
      { provide: 'warm', inject: ['made'], useFactory: (made: Made) => made.key() },
    ];
    const { app, resilience } = await startContext({ providers });
    expect([app.get('warm'), resilience.commands().length]).toEqual(['Made.key', 1]);
  });

  it('the HttpService of a module that is loaded later', async () => {
    const { server, url } = await startStub(() => {});
    @Module({ imports: [HttpModule.register({})] })
    class LazyModule {}
    const { app, resilience, clock } = await startContext();
    const http = (await app.get(LazyModuleLoader).load(() => LazyModule)).get(HttpService, {
      strict: false,
    });
    const result = track(resilience.run({ key: 'dep' }, () => http.axiosRef.get(url)));
    const [, response] = await once(server, 'request');
    await Promise.all([once(response, 'close'), clock.advance('6s')]);
    expect(result.error.code).toBe('TIMEOUT');
  });

  it('an overridden method through super', async () => {
    @Injectable()
    class Plain extends Base {
      override key() {
        return super.key();
      }
    }
    @Injectable()
    class Both extends Base {
      @Resilient({ timeout: '2s' })
      override async key() {
        return `${currentCall()!.key} > ${await super.key()}`;
      }
    }
    const { app } = await startContext({ providers: [Plain, Both] });
    expect([await app.get(Plain).key(), await app.get(Both).key()]).toEqual([
      'Plain.key',
      'Both.key > Both.key (Base)',
    ]);
  });
});

describe('out of reach, a method runs unprotected with one warning', () => {
  function fresh() {
    const { lines, logger } = recordingLogger();
    @Injectable()
    class Loose {
      @Resilient()
      async key() {
        return currentCall()?.key ?? 'unprotected';
      }
    }
    const warnings = () =>
      lines.filter((line) => line.startsWith('warn Loose.key runs unprotected'));
    return { Loose, logger, warnings };
  }

  it('after a plain new', async () => {
    const { Loose, logger, warnings } = fresh();
    Logger.overrideLogger(logger);
    expect([await new Loose().key(), await new Loose().key()]).toEqual([
      'unprotected',
      'unprotected',
    ]);
    expect(warnings()).toHaveLength(1);
  });

  it.each([false, true])('in an app without the module (auto-mocked: %s)', async (mocked) => {
    const { Loose, logger, warnings } = fresh();
    const builder = Test.createTestingModule({ providers: [Loose] }).setLogger(logger);
    const module = await (
      mocked ? builder.useMocker(() => ({ bindingFor: vi.fn() })) : builder
    ).compile();
    expect(await module.get(Loose).key()).toBe('unprotected');
    expect(warnings()).toHaveLength(1);
  });
});

it('two apps that share a class share no state', async () => {
  @Injectable()
  class Orders extends Base {}
  const [first, second] = [
    await startContext({ providers: [Orders] }),
    await startContext({ providers: [Orders] }),
  ];
  first.resilience.command('Orders.key').force('open');
  await expect(first.app.get(Orders).key()).rejects.toMatchObject({ code: 'CIRCUIT_OPEN' });
  expect(await second.app.get(Orders).key()).toBe('Orders.key');
});
