export interface CallContext {
  readonly key: string;
  /** Aborts when this attempt times out or is cancelled. A call that ends by itself aborts nothing. */
  readonly signal: AbortSignal;
  /** 1 for the first attempt. */
  readonly attempt: number;
  /** Milliseconds until this call, or one around it, times out; Infinity if none does. */
  remaining(): number;
}

interface Source {
  readonly number: number;
  readonly interruption: { readonly signal: AbortSignal };
  remaining(): number;
}

/** Keeps the attempt private, so that logging a context shows no arguments. */
export class AttemptContext implements CallContext {
  readonly attempt: number;
  readonly #source: Source;

  constructor(
    readonly key: string,
    source: Source,
  ) {
    this.attempt = source.number;
    this.#source = source;
  }

  get signal(): AbortSignal {
    return this.#source.interruption.signal;
  }

  get remaining(): () => number {
    return () => this.#source.remaining();
  }
}
