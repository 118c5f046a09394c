import type { ModulesContainer } from '@nestjs/core';

/** Makes Nest construct another class for each provider that `replacementOf` gives one for. */
export function replaceProviderClasses(
  modules: ModulesContainer,
  replacementOf: (type: unknown) => Function | undefined,
): void {
  for (const { providers } of modules.values()) {
    for (const wrapper of providers.values()) {
      const replacement = replacementOf(wrapper.metatype);
      if (replacement === undefined) continue;
      wrapper.metatype = Object.defineProperty(replacement, 'name', {
        value: wrapper.metatype!.name,
      });
    }
  }
}

export function* providerInstances(modules: ModulesContainer): Iterable<unknown> {
  for (const { providers } of modules.values())
    for (const { instance } of providers.values()) yield instance;
}
