import type { Abort } from '../call/abort.js';
import type { Attempt } from '../call/attempt.js';

/** What a body knows of the call that it runs in. */
export interface CallContext {
  readonly key: string;
  /** Aborts when this attempt times out or is cancelled. A call that ends by itself aborts nothing. */
  readonly signal: AbortSignal;
  /** 1 for the first attempt. */
  readonly attempt: number;
  /** Milliseconds until this call, or one around it, times out; Infinity if none does. */
  remaining(): number;
}

/** Keeps the attempt private, so that logging a context shows no arguments. */
export class AttemptContext implements CallContext {
  readonly key: string;
  readonly attempt: number;
  readonly #source: Attempt;

  constructor(source: Attempt) {
    this.key = source.command.key;
    this.attempt = source.number;
    this.#source = source;
  }

  get signal(): AbortSignal {
    return this.#source.signal;
  }

  /** A getter, so that it can be destructured. */
  get remaining(): () => number {
    const source = this.#source;
    return () => {
      const now = source.command.engine.clock.now();
      return source.aborted ? 0 : Math.max(0, source.deadlineAt(now) - now);
    };
  }
}

/** What stays of an aborted attempt's context, with no link to the attempt. */
export function abortedContext(key: string, attempt: number, abort: Abort): CallContext {
  return {
    key,
    attempt,
    get signal() {
      return abort.signal;
    },
    remaining: () => 0,
  };
}
