import type { Command } from '../command.js';
import type { RunningAttempt } from '../context/scope.js';
import type { KeyFunction, Plan } from '../settings.js';

/** What the attempts of one call share, for work that spreads them over a service's instances. */
export interface AttemptSeries {
  readonly command: Command;
  readonly plan: Plan;
  attempts: number;
  /** Requests that the work repeated by itself. They use up `retry.attempts`. */
  resends: number;
  /** Whatever the work wants to remember from one attempt to the next. */
  memo: unknown;
}

export interface WorkingAttempt extends RunningAttempt {
  remaining(): number;
  /** The work is about to give its first value, and will go on. */
  beginStream(): void;
  endStream(): void;
  /** The work has settled. */
  end(): void;
  /** The work has stopped, but code that it started may not have heard of the abort. */
  stopped(): void;
}

/** A result may be a value or any thenable. A thenable may settle synchronously. */
export type Invoke = (receiver: unknown, args: unknown[], attempt: WorkingAttempt) => unknown;
export type Fallback = (receiver: unknown, args: unknown[], error: unknown) => unknown;

/** What only one call knows. */
export interface CallOverrides {
  /** Infinity turns the timeout off. */
  readonly timeout: number | undefined;
  readonly signal: AbortSignal | undefined;
  readonly keyBy: KeyFunction | undefined;
  readonly partitionBy: KeyFunction | undefined;
}

/** The user's code, as the engine calls it. */
export interface Operation {
  readonly invoke: Invoke;
  readonly fallback: Fallback | undefined;
  /** Set when the fallback's value must not pass for a success: it makes the error to throw. */
  readonly fallbackAsError: ((value: unknown) => Error) | undefined;
  /** Tells apart the methods that share a command, so that they never share a cached value. */
  readonly cacheSpace: string;
  readonly overrides: CallOverrides | undefined;
}

export type Settle = (result: unknown) => void;

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as { then?: unknown } | undefined)?.then === 'function';
}
