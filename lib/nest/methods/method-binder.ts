import { Injectable, type Type } from '@nestjs/common';
import { LazyModuleLoader, ModulesContainer } from '@nestjs/core';
import { CommandRegistry } from '../../commands/command-registry.js';
import type { ManagedCommand } from '../../commands/managed-command.js';
import {
  placeholders,
  transientInstances,
  watchProvidedInstances,
} from '../../internals/provided-instances.js';
import { commandSchema } from '../../options/command-schema.js';
import { Mistakes } from '../../options/mistakes.js';
import { ModuleSettings } from '../../options/module-settings.js';
import { AppClasses } from '../app-classes.js';
import { logger } from '../logger.js';
import { addInterceptor } from './add-interceptor.js';
import { bindMethod, hidingCredentials } from './bind-method.js';
import { chooseFallback } from './choose-fallback.js';
import {
  anyClassHasDefault,
  overriddenMethodsOf,
  ResilientMethod,
  resilientMethodsOf,
} from './declarations.js';
import { classOptionsOf, describeMethod, type MethodDescription } from './describe-method.js';
import { failedWriteInterceptor, guardWriteHandlers } from './failed-write.js';
import { FallbackChains, type Link } from './fallback-chains.js';
import { handlerOf } from './handler-traits.js';
import { MethodAdapter } from './method-adapter.js';
import { MethodRuntime, type Binding } from './runtime-slot.js';

/** Checks every `@Resilient` method of the application, and gives each its command. */
@Injectable()
export class MethodBinder {
  private readonly chainsByClass = new Map<Type, FallbackChains>();
  private readonly ownersOfDefaultKeys = new Map<string, Type>();
  /** Classes that had no instance at boot, so that the names of their fallbacks are unchecked. */
  private readonly unchecked = new Set<Type>();
  /** What factories make during the boot. Their classes are bound together, unless called sooner. */
  private madeAtBoot: Set<unknown> | undefined = new Set();

  constructor(
    private readonly runtime: MethodRuntime,
    private readonly registry: CommandRegistry,
    private readonly adapter: MethodAdapter,
    private readonly classes: AppClasses,
    private readonly settings: ModuleSettings,
    private readonly mistakes: Mistakes,
    private readonly modules: ModulesContainer,
    lazyModules: LazyModuleLoader,
  ) {
    const types = [...classes.scan().keys()];
    this.bindAtBoot(types);
    // An interceptor slows a route, so an app with no class default gets none.
    if (anyClassHasDefault()) types.forEach(guardWriteHandlers);
    watchProvidedInstances(
      modules,
      lazyModules,
      (instance) => this.madeAtBoot?.add(instance) ?? this.adopt(instance),
    );
    runtime.bindLate(ResilientMethod, (method, receiver) => this.bindLate(method, receiver));
    runtime.open((instance) => this.claim(instance));
  }

  /** Once every provider exists: reaches what factories and `useValue` have supplied. */
  finishBoot(): void {
    this.runtime.finishBoot();
    const classes = this.classes.scan();
    const made = new Set([...(this.madeAtBoot ?? []), ...transientInstances(this.modules)]);
    const unmade = placeholders(this.modules);
    this.bindAtBoot([...classes.keys()]);
    for (const [type, instances] of classes) {
      const chains = this.chainsByClass.get(type);
      const real = instances.find((instance) => made.has(instance) || !unmade.has(instance));
      if (real !== undefined) chains?.checkNames(real, this.mistakes);
      else if (chains !== undefined) this.unchecked.add(type);
      for (const instance of instances) this.adopt(instance);
    }
    for (const instance of made) this.adopt(instance);
    this.registry.warnOfSkippedCaches();
    this.madeAtBoot = undefined;
  }

  /** Ties an instance to this application, if it has decorated methods. */
  private adopt(instance: unknown): void {
    if (typeof instance !== 'object' || instance === null) return;
    // A proxy or a mock may answer any property, but not its prototype's.
    const type = (Object.getPrototypeOf(instance) as object | null)?.constructor as Type;
    if (typeof type !== 'function' || !MethodRuntime.isWantedBy(type)) return;
    if (this.madeAtBoot !== undefined) this.bindAtBoot([type]);
    this.runtime.adopt(instance);
  }

  private claim(instance: unknown): boolean {
    const type = (instance as object | undefined)?.constructor as Type;
    const isOurs =
      this.madeAtBoot?.has(instance) ||
      this.classes
        .scan()
        .get(type)
        ?.includes(instance as object);
    if (isOurs) this.adopt(instance);
    return isOurs === true;
  }

  private bindAtBoot(types: Type[]): void {
    const { registry, mistakes } = this;
    const described = types
      .filter((type) => !this.chainsByClass.has(type))
      .map((type) => ({ type, methods: this.describeClass(type, mistakes) }))
      .filter(({ methods }) => methods.length > 0);

    const byKey = new Map<string, MethodDescription['source'][]>();
    for (const { key, source } of described.flatMap(({ methods }) => methods))
      byKey.set(key, [...(byKey.get(key) ?? []), source]);
    registry.matchNames([...byKey.keys()], mistakes);
    for (const [key, sources] of byKey) registry.declare(key, sources, mistakes);

    for (const { type, methods } of described) {
      const chains = this.chain(type, methods, mistakes);
      this.chainsByClass.set(type, chains);
      const writing = this.guardWrites(type, chains);
      for (const link of chains.links) {
        const binding = this.bind(link, registry.get(link.description.key), writing.has(link));
        // An app that skips `init()` must not run on settings that would have stopped it.
        this.runtime.set(
          link.description.method,
          type,
          mistakes.count > 0 ? refusing(mistakes) : this.checkingNames(type, link, binding),
        );
      }
    }
  }

  /** A fallback that no prototype has may be a property, which a scoped class shows at its first call. */
  private checkingNames(type: Type, { choice }: Link, binding: Binding): Binding {
    if (choice?.methodName === undefined || choice.methodName in type.prototype) return binding;
    return {
      call: (receiver, args) => {
        if (this.unchecked.delete(type)) {
          const mistakes = new Mistakes();
          this.chainsByClass.get(type)!.checkNames(receiver, mistakes);
          try {
            mistakes.throwIfAny();
          } catch (error) {
            // The call itself may well succeed.
            logger.error((error as Error).message);
          }
        }
        return binding.call(receiver, args);
      },
    };
  }

  /** For a class that the boot could not see, and for an overridden method called through `super`. */
  private bindLate(method: ResilientMethod, receiver: object): Binding {
    const type = receiver.constructor as Type;
    const mistakes = new Mistakes();
    const visible = this.describeClass(type, mistakes);
    const isShadowed =
      !visible.some((other) => other.method === method) &&
      visible.some((other) => other.method.name === method.name);
    const name = isShadowed
      ? `${type.name}.${method.name} (${method.prototype.constructor.name})`
      : `${type.name}.${method.name}`;
    const description = describeMethod(
      type,
      method,
      name,
      classOptionsOf(type, mistakes),
      this.adapter,
      mistakes,
    );
    const chains = this.chain(
      type,
      [description, ...visible.filter((other) => other.method.name !== method.name)],
      mistakes,
    );
    chains.checkNames(receiver, mistakes);
    mistakes.throwIfAny();
    const link = chains.links[0]!;
    const managed = this.registry.declareOrThrow(description.key, description.source);
    return this.bind(link, managed, this.guardWrites(type, chains).has(link));
  }

  private describeClass(type: Type, mistakes: Mistakes): MethodDescription[] {
    const classOptions = classOptionsOf(type, mistakes);
    // These are bound only if `super` reaches them, but their mistakes should not wait for that.
    for (const { prototype, name, options } of overriddenMethodsOf(type)) {
      mistakes.parse(`${prototype.constructor.name}.${name}`, commandSchema, options);
    }
    return resilientMethodsOf(type).map((method) => {
      const name = `${type.name}.${method.name}`;
      const description = describeMethod(type, method, name, classOptions, this.adapter, mistakes);
      if (!('key' in description.source.own) && !description.source.keepsOwnOptions) {
        if ((this.ownersOfDefaultKeys.get(name) ?? type) === type)
          this.ownersOfDefaultKeys.set(name, type);
        else
          mistakes.add(
            name,
            `two classes are named ${type.name}, so their keys collide; rename one, or set key`,
          );
      }
      return description;
    });
  }

  private chain(type: Type, methods: MethodDescription[], mistakes: Mistakes): FallbackChains {
    const links = methods.map((description) => ({
      description,
      choice: chooseFallback(description, this.registry.keyedOptions(description.key)),
    }));
    const chains = new FallbackChains(type, links);
    chains.check(mistakes);
    return chains;
  }

  /** Returns the links whose class default would answer for a write. */
  private guardWrites(type: Type, chains: FallbackChains): Set<Link | undefined> {
    const writes = chains.links.filter((link) => link.description.traits.handlesWrite);
    const writing = new Set(writes.map((link) => chains.classDefaultOf(link)));
    for (const link of chains.links) {
      const { traits, method } = link.description;
      const last = chains.classDefaultOf(link);
      if (traits.isRoute && last !== undefined && writing.has(last)) {
        addInterceptor(handlerOf(type, method.name), failedWriteInterceptor, 'innermost');
      }
    }
    return writing;
  }

  private bind(link: Link, managed: ManagedCommand, servesWrite: boolean): Binding {
    const binding = bindMethod(link, managed, this.registry.layering.defaults, servesWrite);
    return link.description.traits.isRoute && !this.settings.interceptor
      ? hidingCredentials(binding)
      : binding;
  }
}

function refusing(mistakes: Mistakes): Binding {
  return { call: () => mistakes.throwIfAny() };
}
