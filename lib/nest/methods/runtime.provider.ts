import type { InjectionToken, Provider } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import { dependenciesOf } from '../dependencies.js';
import { MethodRuntime, RUNTIME } from './runtime-slot.js';

/**
 * Decorated classes wait for the module's options, so that they are protected from their first
 * call. If the options wait for such a class in turn, that would deadlock the boot, so none waits.
 */
export function runtimeProvider(optionsToken: InjectionToken): Provider {
  return {
    provide: RUNTIME,
    inject: [MethodRuntime, ModulesContainer],
    useFactory: async (
      runtime: MethodRuntime,
      modules: ModulesContainer,
    ): Promise<MethodRuntime> => {
      if (!dependenciesOf(modules, optionsToken, RUNTIME).has(RUNTIME)) await runtime.whenOpen();
      return runtime;
    },
  };
}
