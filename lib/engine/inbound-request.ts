import type { NestedCall } from './interruption.js';
import { BY_CALLER } from './timeout/cut.js';

/** One inbound request or message, as the calls made for it see it. */
export abstract class InboundRequest {
  private values: Map<object, unknown> | undefined = undefined;

  /** A fallback or a stale value fed the reply. */
  abstract markDegraded(): void;

  /** The value that `owner` keeps for this request alone, such as a cache. */
  valueFor<T>(owner: object, create: () => T): T {
    this.values ??= new Map();
    if (!this.values.has(owner)) this.values.set(owner, create());
    return this.values.get(owner) as T;
  }
}

/** Whoever sent the request, when the module's `inbound` option lets them cut calls short. */
export class Caller {
  gone: boolean = false;
  readonly calls = new Set<NestedCall>();

  constructor(public deadline: number) {}

  hangUp(): void {
    this.gone = true;
    for (const call of this.calls) call.cancel(undefined, BY_CALLER);
  }

  /** Work that goes on after the reply is no longer the caller's to cut. */
  answered(): void {
    this.deadline = Infinity;
  }
}
