import type { KeyFunction, Plan } from '../settings.js';
import type { Attempt } from './attempt.js';
import type { Call } from './call.js';

/** Runs the body. It gives a value or any thenable, and a thenable may settle synchronously. */
export type Invoke = (receiver: unknown, args: unknown[], attempt: Attempt) => unknown;
export type Fallback = (receiver: unknown, args: unknown[], error: unknown, call: Call) => unknown;
export type Settle = (result: unknown) => void;

/** The options that one `run` gives for itself alone. */
export interface CallOverrides {
  /** Infinity turns the timeout off. */
  readonly timeout: number | undefined;
  readonly signal: AbortSignal | undefined;
  readonly keyBy: KeyFunction | undefined;
  readonly partitionBy: KeyFunction | undefined;
}

/** The user's code, as the engine calls it. One is made for each method, or for each `run`. */
export class Operation {
  readonly invoke: Invoke;
  readonly fallback: Fallback | undefined;
  /** Set when the fallback's value must not pass for a success: it makes the error to throw. */
  readonly fallbackAsError: ((value: unknown) => Error) | undefined;
  /** Tells apart the methods that share a command, so that they never share a cached value. */
  readonly cacheSpace: string;
  readonly overrides: CallOverrides | undefined;
  /** For a method that shares its command's circuit but has options of its own. */
  readonly ownPlan: (() => Plan) | undefined;
  /** A POST or PATCH request. Its caller must learn the result, so only its own timeout ends it. */
  readonly isWrite: boolean;
  /** Its body only joins a batch, so its circuit counts each batch once. */
  readonly isBatched: boolean;
  /** Its result is handed over at once, since a stream's values cannot wait. */
  readonly isStream: boolean;
  /** False saves entering a scope, for a body that runs none of the user's code. */
  readonly needsScope: boolean;

  constructor(parts: Partial<Operation> & Pick<Operation, 'invoke'>) {
    this.invoke = parts.invoke;
    this.fallback = parts.fallback;
    this.fallbackAsError = parts.fallbackAsError;
    this.cacheSpace = parts.cacheSpace ?? '';
    this.overrides = parts.overrides;
    this.ownPlan = parts.ownPlan;
    this.isWrite = parts.isWrite ?? false;
    this.isBatched = parts.isBatched ?? false;
    this.isStream = parts.isStream ?? false;
    this.needsScope = parts.needsScope ?? true;
  }

  /** A copy with some parts replaced. */
  with(changes: Partial<Operation>): Operation {
    return Object.assign(new Operation(this), changes);
  }
}

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as { then?: unknown } | undefined)?.then === 'function';
}
