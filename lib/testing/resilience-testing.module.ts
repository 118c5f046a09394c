import { Module, type DynamicModule } from '@nestjs/common';
import { Clock } from '../engine/index.js';
import type { ResilienceModuleOptions } from '../module-options.js';
import { ResilienceModule } from '../resilience.module.js';
import { ManualClock } from './manual-clock.js';

/** `ResilienceModule` on a `ManualClock`, which tests can inject. */
@Module({})
export class ResilienceTestingModule {
  static forRoot(options?: ResilienceModuleOptions): DynamicModule {
    const definition = ResilienceModule.forRoot(options);
    return {
      ...definition,
      // The later provider of a token replaces the earlier.
      providers: [
        ...definition.providers!,
        { provide: Clock, useFactory: () => new ManualClock() },
        { provide: ManualClock, useExisting: Clock },
      ],
      exports: [...definition.exports!, ManualClock],
    };
  }
}
