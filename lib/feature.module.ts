import { ConfigurableModuleBuilder, Inject, Injectable, Module, Optional } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import { ResilienceConfigError } from './errors.js';
import type { FeatureOptions } from './module-options.js';
import { dependenciesOf, isRequestScoped } from './nest/dependencies.js';
import { RUNTIME } from './nest/methods/runtime-slot.js';
import { ModuleSettings } from './options/module-settings.js';

const { ConfigurableModuleClass, MODULE_OPTIONS_TOKEN } =
  new ConfigurableModuleBuilder<FeatureOptions>({
    moduleName: 'ResilienceFeature',
    alwaysTransient: true,
  })
    .setFactoryMethodName('createResilienceOptions')
    .build();

export const FEATURE_OPTIONS = MODULE_OPTIONS_TOKEN;

function mistake(what: string): ResilienceConfigError {
  return new ResilienceConfigError([`ResilienceModule.forFeature: ${what}`]);
}

/** Gathers the options of every `forFeature`. The module's settings wait for them all. */
@Injectable()
export class ResilienceFeatures {
  private readonly found: unknown[] = [];
  private readonly expected: number;
  private onComplete: (() => void) | undefined = undefined;

  constructor(private readonly modules: ModulesContainer) {
    this.expected = [...modules.values()].filter((module) =>
      module.hasProvider(FEATURE_OPTIONS),
    ).length;
  }

  add(options: unknown): void {
    if (this.found.length === this.expected)
      throw mistake(
        'a lazy module is loaded after the settings are fixed; move this to a module that the app imports',
      );
    if (this.found.push(options) === this.expected) this.onComplete?.();
  }

  async all(): Promise<readonly unknown[]> {
    // Either would leave the boot waiting for ever.
    const needs = dependenciesOf(this.modules, FEATURE_OPTIONS, RUNTIME);
    if (needs.has(ModuleSettings))
      throw mistake(
        'its factory cannot inject a provider of ResilienceModule, which waits for its result',
      );
    if ([...needs].some((token) => isRequestScoped(this.modules, token)))
      throw mistake('its factory runs once, so it cannot inject a request-scoped provider');
    if (this.found.length < this.expected)
      await new Promise<void>((resolve) => (this.onComplete = resolve));
    return this.found;
  }
}

/** What `forFeature` imports. It only hands its options to the root module. */
@Module({})
export class ResilienceFeatureModule extends ConfigurableModuleClass {
  constructor(
    @Inject(FEATURE_OPTIONS) options: unknown,
    @Optional() @Inject(ResilienceFeatures) features: unknown,
  ) {
    super();
    // A test may use a feature's module without the root one, or with a mock in its place.
    if (features instanceof ResilienceFeatures) features.add(options);
  }
}
