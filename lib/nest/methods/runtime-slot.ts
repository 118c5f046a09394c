import { Inject, Optional, type Type } from '@nestjs/common';
import { prototypesOf } from './prototypes.js';

/** Both the injection token and the property that it is injected into. */
export const RUNTIME: unique symbol = Symbol('nestjs-breakwater runtime');

/** What a decorator does to one method, within one application. */
export interface Binding {
  call(receiver: object, args: unknown[]): unknown;
}

export type Method = (this: unknown, ...args: unknown[]) => unknown;

/** One decorated method, as written. Every application binds it anew for each concrete class. */
export abstract class DecoratedMethod {
  private static count: number = 0;
  readonly id: number = DecoratedMethod.count++;

  constructor(
    readonly prototype: object,
    readonly name: string,
    /** Read at boot, since a decorator that is applied later may put itself inside this one. */
    public body: Method,
  ) {}
}

type Bind<M> = (method: M, receiver: object) => Binding;

const requested = new WeakSet<object>();
/** Applications that may hold instances which they have not adopted yet. */
const booting = new Set<WeakRef<MethodRuntime>>();

interface Bound {
  readonly type: unknown;
  readonly binding: Binding;
  readonly next: Bound | undefined;
}

/** Leads from an instance to the application that made it. */
export class MethodRuntime {
  readonly #bound: (Bound | undefined)[] = [];
  readonly #lateBinders = new Map<unknown, Bind<never>>();
  readonly #self: WeakRef<MethodRuntime> = new WeakRef(this);
  #claim: ((instance: unknown) => boolean) | undefined = undefined;
  #markReady: () => void = () => {};
  readonly #ready: Promise<void> = new Promise((resolve) => (this.#markReady = resolve));

  /** `useMocker` fills the slot with a mock when the module is absent. */
  static of(instance: unknown): MethodRuntime | undefined {
    const runtime = (instance as { [RUNTIME]?: unknown } | undefined)?.[RUNTIME];
    return runtime instanceof MethodRuntime ? runtime : undefined;
  }

  /** For an instance from a factory, called before its application's `onModuleInit` has found it. */
  static claiming(instance: unknown): MethodRuntime | undefined {
    for (const reference of booting) {
      const runtime = reference.deref();
      if (runtime === undefined) booting.delete(reference);
      else if (runtime.#claim?.(instance)) return runtime;
    }
    return undefined;
  }

  /** Has Nest inject the runtime, which reaches every scope and is in place before any hook. */
  static requestFor(prototype: object): void {
    if (typeof prototype === 'function' || prototype.constructor === Object) return;
    if (requested.has(prototype)) return;
    requested.add(prototype);
    Inject(RUNTIME)(prototype, RUNTIME);
    Optional()(prototype, RUNTIME);
  }

  static isWantedBy(type: Type): boolean {
    return prototypesOf(type).some((prototype) => requested.has(prototype));
  }

  /** For an instance that Nest was handed and did not construct. */
  adopt(instance: object): void {
    Reflect.defineProperty(instance, RUNTIME, { value: this, configurable: true, writable: true });
  }

  /** Says how to bind one decorator's methods when they are first called. */
  bindLate<M extends DecoratedMethod>(kind: Type<M>, bind: Bind<M>): void {
    this.#lateBinders.set(kind, bind);
  }

  /** @param claim Adopts the instance if it belongs to this application, and says whether it does. */
  open(claim: (instance: unknown) => boolean): void {
    this.#claim = claim;
    booting.add(this.#self);
    this.#markReady();
  }

  finishBoot(): void {
    booting.delete(this.#self);
  }

  whenOpen(): Promise<void> {
    return this.#ready;
  }

  set(method: DecoratedMethod, type: unknown, binding: Binding): void {
    this.#bound[method.id] = { type, binding, next: this.#bound[method.id] };
  }

  bindingFor(method: DecoratedMethod, receiver: object): Binding | undefined {
    const type = receiver.constructor;
    for (let bound = this.#bound[method.id]; bound !== undefined; bound = bound.next) {
      if (bound.type === type) return bound.binding;
    }
    const binding = this.#lateBinders.get(method.constructor)?.(method as never, receiver);
    if (binding !== undefined) this.set(method, type, binding);
    return binding;
  }
}
