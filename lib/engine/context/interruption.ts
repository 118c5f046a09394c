import type { Cut } from '../timeout/cut.js';

export interface NestedCall {
  /** Times out, and answers with its fallback if it has one. */
  timeOut(cut: Cut): void;
  /** Ends at once with this error, or with its own if none is given, and runs no fallback. */
  cancel(reason: unknown, cut: Cut | undefined): void;
}

type AbortListener = (reason: unknown) => void;
/** How a nested call judged the error that it passed up. */
export type ErrorLabel = 'ignored' | 'refusal';

/**
 * Carries one attempt's abort to the work inside it. Like a thread interrupt, the abort reaches
 * the body as an error exactly once: from what is in flight, or else from what it starts next.
 * After that, the body's compensation runs undisturbed.
 */
export class Interruption {
  /** `owed`: time is up, and no error has told the body yet. */
  state: 'none' | 'owed' | 'delivered' = 'none';
  aborted: boolean = false;
  reason: unknown = undefined;
  /** Whose time ran out, if that is why it was aborted. */
  cut: Cut | undefined = undefined;
  /** Set from when time is up until the abort: the body's last turn, to finish with fallbacks. */
  lastTurn: Cut | undefined = undefined;
  private controller: AbortController | undefined = undefined;
  private nested: Set<NestedCall> | undefined = undefined;
  private requests: Set<AbortListener> | undefined = undefined;
  private listeners: AbortListener[] | undefined = undefined;
  private labels: WeakMap<object, ErrorLabel> | undefined = undefined;
  private heir: Interruption | undefined = undefined;

  constructor(private readonly onListenerError: (error: unknown) => void) {}

  get signal(): AbortSignal {
    if (this.controller === undefined) {
      this.controller = new AbortController();
      if (this.aborted) this.controller.abort(this.reason);
    }
    return this.controller.signal;
  }

  get hasNestedCalls(): boolean {
    return this.nested !== undefined && this.nested.size > 0;
  }

  /** For the attempt's own work. It is cheaper than `signal`. */
  onAbort(listener: AbortListener): void {
    if (this.aborted) listener(this.reason);
    else (this.listeners ??= []).push(listener);
  }

  /**
   * Ties a request that the body makes to this attempt; `abort` must make it fail. Throws if the
   * request may not start, which the body must hear of through a promise. Returns the untie.
   */
  tie(abort: AbortListener): () => void {
    if (this.state === 'owed') {
      this.deliverSoon();
      throw this.reason;
    }
    if (this.state === 'none') (this.requests ??= new Set()).add(abort);
    return () => this.untie(abort);
  }

  adopt(call: NestedCall): void {
    (this.nested ??= new Set()).add(call);
  }

  disown(call: NestedCall): void {
    this.nested?.delete(call);
    this.heir?.disown(call);
  }

  /** A stream has its verdict, so what it has in flight is now for the call around it to cut. */
  handOver(heir: Interruption): void {
    if (heir.aborted || heir.state === 'delivered') return;
    this.heir = heir;
    for (const call of this.nested ?? []) heir.adopt(call);
    for (const abort of this.requests ?? []) (heir.requests ??= new Set()).add(abort);
  }

  /** The stream has ended, and a call that ends by itself aborts nothing. */
  takeBack(): void {
    const { heir } = this;
    // Once the heir's time is up, that may be the very reason why the stream ended.
    if (heir?.state !== 'none') return;
    this.heir = undefined;
    for (const call of this.nested ?? []) heir.disown(call);
    for (const abort of this.requests ?? []) heir.untie(abort);
  }

  /** An error that stands for the abort is on its way to the body. */
  deliver(): void {
    if (this.state === 'owed') this.state = 'delivered';
    this.heir?.deliver();
  }

  /** The error went to a nested call's fallback, which got over it, so the body has not heard. */
  oweAgain(): void {
    if (this.state === 'delivered') this.state = 'owed';
    this.heir?.oweAgain();
  }

  /** Waits a microtask, so that both writes in a `Promise.all` are refused, not only the first. */
  deliverSoon(): void {
    void Promise.resolve().then(() => this.deliver());
  }

  label(error: unknown, label: ErrorLabel): void {
    if (typeof error === 'object' && error !== null)
      (this.labels ??= new WeakMap()).set(error, label);
    this.heir?.label(error, label);
  }

  labelOf(error: unknown): ErrorLabel | undefined {
    return this.labels?.get(error as object);
  }

  /** Times the nested calls out ahead of this attempt. Returns whether there were any. */
  beginLastTurn(reason: unknown, cut: Cut): boolean {
    if (!this.hasNestedCalls) return false;
    this.state = 'owed';
    this.reason = reason;
    this.lastTurn = cut;
    for (const call of this.nested!) call.timeOut(cut);
    return true;
  }

  abort(reason: unknown, cut: Cut | undefined): void {
    if (this.aborted) return;
    this.aborted = true;
    this.cut = cut;
    this.reason = reason;
    this.lastTurn = undefined;
    if (this.state === 'none') this.state = 'owed';
    if (this.requests?.size) this.deliver();
    for (const listener of [...(this.listeners ?? []), ...(this.requests ?? [])]) {
      try {
        listener(reason);
      } catch (error) {
        this.onListenerError(error);
      }
    }
    for (const call of this.nested ?? []) call.cancel(reason, cut);
    this.controller?.abort(reason);
  }

  private untie(abort: AbortListener): void {
    this.requests?.delete(abort);
    this.heir?.untie(abort);
  }
}
