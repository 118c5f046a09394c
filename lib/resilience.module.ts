import {
  ConfigurableModuleBuilder,
  Module,
  type ConfigurableModuleAsyncOptions,
  type DynamicModule,
  type Provider,
} from '@nestjs/common';
import * as v from 'valibot';
import { CommandRegistry } from './commands/command-registry.js';
import { Clock, Engine, SystemClock } from './engine/index.js';
import { FEATURE_OPTIONS, ResilienceFeatureModule, ResilienceFeatures } from './feature.module.js';
import { fleetProviders } from './fleet/fleet.providers.js';
import { httpProviders } from './http/http.providers.js';
import type {
  FeatureOptions,
  RegistrationOptions,
  ResilienceModuleOptions,
  ResilienceOptions,
} from './module-options.js';
import { monitoringParts } from './monitoring/monitoring-parts.js';
import { AppClasses } from './nest/app-classes.js';
import { batchingProviders } from './nest/batching/batching.providers.js';
import { BootCheck } from './nest/boot-check.js';
import { inboundProviders } from './nest/inbound/inbound.providers.js';
import { logger } from './nest/logger.js';
import { MethodBinder } from './nest/methods/method-binder.js';
import { MethodRuntime, RUNTIME } from './nest/methods/runtime-slot.js';
import { runtimeProvider } from './nest/methods/runtime.provider.js';
import { ResilienceService } from './nest/resilience.service.js';
import { mergeFeatures } from './options/merge-features.js';
import { Mistakes } from './options/mistakes.js';
import { ModuleSettings } from './options/module-settings.js';
import { flag } from './options/schema-parts.js';
import { shutdownProviders } from './shutdown/shutdown.providers.js';

function coreProviders(interceptor: boolean): Provider[] {
  return [
    { provide: Clock, useClass: SystemClock },
    {
      provide: ModuleSettings,
      // No feature's options are visible here, but naming them shows that the settings wait for them.
      inject: [
        MODULE_OPTIONS_TOKEN,
        ResilienceFeatures,
        Mistakes,
        { token: FEATURE_OPTIONS, optional: true },
      ],
      useFactory: async (
        options: object | undefined,
        features: ResilienceFeatures,
        mistakes: Mistakes,
      ) =>
        new ModuleSettings(
          mergeFeatures(options, await features.all(), mistakes),
          interceptor,
          mistakes,
        ),
    },
    ResilienceFeatures,
    {
      provide: Engine,
      inject: [Clock, ModuleSettings],
      useFactory: (clock: Clock, settings: ModuleSettings) =>
        new Engine(clock, logger, settings.context),
    },
    {
      provide: CommandRegistry,
      inject: [Engine, ModuleSettings],
      useFactory: (engine: Engine, settings: ModuleSettings) =>
        new CommandRegistry(engine, settings),
    },
    MethodRuntime,
    runtimeProvider(ModuleSettings),
    AppClasses,
    MethodBinder,
    BootCheck,
    ResilienceService,
  ];
}

function assemble(definition: DynamicModule, registration: RegistrationOptions): DynamicModule {
  // One definition can serve several applications, so each gets its own copy of these mistakes.
  const early = new Mistakes();
  const interceptor =
    early.parse('ResilienceModule interceptor', v.optional(flag), registration.interceptor) ?? true;
  const monitoring = monitoringParts(registration.endpoints, early);
  return {
    ...definition,
    global: true,
    imports: [...(definition.imports ?? []), ...(monitoring.imports ?? [])],
    controllers: monitoring.controllers,
    providers: [
      ...(definition.providers ?? []),
      { provide: Mistakes, useFactory: () => early.copy() },
      ...coreProviders(interceptor),
      ...inboundProviders(interceptor),
      ...batchingProviders,
      ...httpProviders,
      ...shutdownProviders,
      ...fleetProviders,
      ...(monitoring.providers ?? []),
    ],
    exports: [
      ResilienceService,
      ResilienceFeatures,
      RUNTIME,
      Clock,
      Engine,
      ModuleSettings,
      CommandRegistry,
      ...(monitoring.exports ?? []),
    ],
  };
}

const { ConfigurableModuleClass, MODULE_OPTIONS_TOKEN } =
  new ConfigurableModuleBuilder<ResilienceOptions>({ moduleName: 'Resilience' })
    .setClassMethodName('forRoot')
    .setFactoryMethodName('createResilienceOptions')
    .setExtras<RegistrationOptions>({ interceptor: undefined, endpoints: undefined }, assemble)
    .build();

/** Import it once, in the root module. It is global, and all its state ends with the application. */
@Module({})
export class ResilienceModule extends ConfigurableModuleClass {
  static override forRoot(options: ResilienceModuleOptions = {}): DynamicModule {
    return super.forRoot(options);
  }

  /** Adds services, commands and groups from any module. Two that conflict stop the boot. */
  static forFeature(options: FeatureOptions): DynamicModule {
    return ResilienceFeatureModule.register(options);
  }

  static forFeatureAsync(
    options: ConfigurableModuleAsyncOptions<FeatureOptions, 'createResilienceOptions'>,
  ): DynamicModule {
    return ResilienceFeatureModule.registerAsync(options);
  }
}
