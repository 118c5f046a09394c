import { Module, type DynamicModule } from '@nestjs/common';
import * as v from 'valibot';
import { Clock } from '../engine/index.js';
import type { ResilienceModuleOptions } from '../module-options.js';
import { parseOrThrow } from '../options/mistakes.js';
import { byName, callback } from '../options/schema-parts.js';
import { ResilienceModule } from '../resilience.module.js';
import { ServiceStubs } from '../services/service-stubs.js';
import { ManualClock } from './manual-clock.js';
import { dispatcherOf, type Stub } from './stub-dispatcher.js';

export interface ResilienceTestingOptions extends ResilienceModuleOptions {
  /** By service name. They answer with no socket, and outrank `urls` and `url`. Default: none. */
  stubs?: Record<string, Stub>;
}

const stubsSchema = v.optional(byName(callback<Stub>()), {});

/** `ResilienceModule` on a `ManualClock`, which tests can inject. */
@Module({})
export class ResilienceTestingModule {
  static forRoot({ stubs, ...options }: ResilienceTestingOptions = {}): DynamicModule {
    const definition = ResilienceModule.forRoot(options);
    const dispatchers = Object.entries(
      parseOrThrow('ResilienceTestingModule stubs', stubsSchema, stubs),
    ).map(([name, stub]) => [name.toLowerCase(), dispatcherOf(stub)] as const);
    return {
      ...definition,
      // The later provider of a token replaces the earlier.
      providers: [
        ...definition.providers!,
        { provide: Clock, useFactory: () => new ManualClock() },
        { provide: ManualClock, useExisting: Clock },
        { provide: ServiceStubs, useFactory: () => new ServiceStubs(dispatchers) },
      ],
      exports: [...definition.exports!, ManualClock],
    };
  }
}
