import type { LazyModuleLoader, ModulesContainer } from '@nestjs/core';

type Modules = ReadonlyMap<
  string,
  Pick<NonNullable<ReturnType<ModulesContainer['get']>>, 'providers'>
>;
type Listener = (instance: unknown) => void;

interface LazyLoaderMembers {
  readonly instanceLoader?: {
    createInstancesOfDependencies(modules: Modules, ...rest: unknown[]): Promise<void>;
  };
}

function watchFactories(modules: Modules, listener: Listener): void {
  for (const { providers } of modules.values()) {
    for (const wrapper of providers.values()) {
      const factory = wrapper.metatype as ((...args: unknown[]) => unknown) | null;
      if (!factory || !wrapper.inject || wrapper.isAlias) continue;
      wrapper.metatype = async (...args: unknown[]) => {
        const instance = await factory(...args);
        listener(instance);
        return instance;
      };
    }
  }
}

/**
 * Nest injects no property into what a factory makes, and has no hook for it. This reports each
 * such instance from now on, in every scope, and all that a lazy module is handed by `useValue`.
 */
export function watchProvidedInstances(
  modules: ModulesContainer,
  lazyModules: LazyModuleLoader,
  listener: Listener,
): void {
  watchFactories(modules, listener);
  // The only moment at which a lazy module has its providers but has not yet run them.
  const loader = (lazyModules as unknown as LazyLoaderMembers).instanceLoader;
  if (loader === undefined) return;
  const create = loader.createInstancesOfDependencies.bind(loader);
  loader.createInstancesOfDependencies = (loaded, ...rest) => {
    watchFactories(loaded, listener);
    for (const { providers } of loaded.values())
      for (const wrapper of providers.values()) if (!wrapper.metatype) listener(wrapper.instance);
    return create(loaded, ...rest);
  };
}

/** The instances that transient providers have made for singletons, which may precede any watch. */
export function transientInstances(modules: ModulesContainer): unknown[] {
  return [...modules.values()]
    .flatMap(({ providers }) => [...providers.values()])
    .flatMap((wrapper) => wrapper.getStaticTransientInstances())
    .map((host) => host?.instance as unknown);
}

/** What Nest holds in place of an instance for a scoped class. No constructor has run on it. */
export function placeholders(modules: ModulesContainer): Set<unknown> {
  const wrappers = [...modules.values()].flatMap(({ providers, controllers, injectables }) => [
    ...providers.values(),
    ...controllers.values(),
    ...injectables.values(),
  ]);
  const scoped = wrappers.filter(
    (wrapper) => wrapper.isTransient || !wrapper.isDependencyTreeStatic(),
  );
  return new Set(scoped.map((wrapper) => wrapper.instance as unknown));
}
