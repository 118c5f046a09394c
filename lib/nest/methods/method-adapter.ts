import type { Type } from '@nestjs/common';
import type { Fallback, Invoke } from '../../engine/index.js';
import type { Layer } from '../../options/command-schema.js';
import type { Mistakes } from '../../options/mistakes.js';
import type { ReturnKind } from '../../options/command-options.js';
import type { ProtectedMethod } from './protected-method.js';
import type { Binding, Method } from './runtime-slot.js';

/** `either`: an Observable that can also be awaited, and that starts only when it is used. */
export type AnswerKind = ReturnKind | 'either';

/** What stands in for parts of a `@Resilient` method. */
export interface Adaptation {
  /** Weakest first. They rank below the class's `@ResilientDefaults`. */
  readonly layers: readonly Layer[];
  /** A key for all the methods of the class, each of which keeps its own options. */
  readonly key: string | undefined;
  /** Its value can be read only once, so it cannot be cached. */
  readonly givesStream: boolean;
  /** Whether an attempt runs any of the user's code, which may ask for the current call. */
  readonly needsScope: boolean;
  /** The work of each attempt. */
  readonly invoke: Invoke;
  /** Runs the method's own body outside the protected call, which that body makes. */
  around(body: Method, call: ProtectedMethod): Binding;
  /** For a method that names no fallback of its own. It outranks the class's default. */
  readonly fallback: Fallback | undefined;
  /** For a method whose declaration does not show its kind. */
  readonly returns: AnswerKind;
}

/** Lets declarative clients supply the work of their methods. */
export abstract class MethodAdapter {
  abstract adapt(type: Type, methodName: string, mistakes: Mistakes): Adaptation | undefined;
}
