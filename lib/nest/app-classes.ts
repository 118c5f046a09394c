import { Injectable, type Type } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';

/** The classes and instances that make up the application. */
@Injectable()
export class AppClasses {
  constructor(private readonly modules: ModulesContainer) {}

  /**
   * Each class, with its instances so far. Classes are known as soon as the modules are scanned,
   * except that a factory's class is known only once the factory has run.
   */
  scan(): Map<Type, object[]> {
    const found = new Map<Type, object[]>();
    const note = (type: unknown): object[] => {
      if (typeof type !== 'function') return [];
      if (!found.has(type as Type)) found.set(type as Type, []);
      return found.get(type as Type)!;
    };
    for (const { providers, controllers, injectables } of this.modules.values()) {
      for (const wrapper of [
        ...providers.values(),
        ...controllers.values(),
        ...injectables.values(),
      ]) {
        const instance: unknown = wrapper.instance;
        const isObject = typeof instance === 'object' && instance !== null;
        if (wrapper.metatype && !wrapper.inject) note(wrapper.metatype);
        // A proxy or a mock may answer any property, but not its prototype's.
        if (isObject)
          note((Object.getPrototypeOf(instance) as object | null)?.constructor).push(instance);
      }
    }
    return found;
  }
}
