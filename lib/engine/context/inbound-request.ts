import type { NestedCall } from './interruption.js';
import type { PriorityName } from '../priority.js';
import { BY_CALLER } from '../timeout/cut.js';

/** One inbound request or message, as the calls made for it see it. */
export abstract class InboundRequest {
  /** Orders the queues that its calls meet. */
  priority: PriorityName = 'normal';
  private values: Map<object, unknown> | undefined = undefined;

  /** @param payload What Nest injects as `REQUEST`, if this transport shows it. */
  constructor(readonly payload?: object) {}

  /**
   * A socket or timer that a request made outlives it and still runs callbacks in its context,
   * perhaps on behalf of other requests. So a request that is over keeps and cuts nothing.
   */
  abstract get isOver(): boolean;

  /** The sender still waits for the reply to begin. */
  get isAwaited(): boolean {
    return !this.isOver;
  }

  /** A fallback or a stale value fed the reply. */
  abstract markDegraded(): void;

  /** The value that `owner` keeps for this request alone, such as a cache. */
  valueFor<T>(owner: object, create: () => T): T {
    if (this.isOver) return create();
    this.values ??= new Map();
    if (!this.values.has(owner)) this.values.set(owner, create());
    return this.values.get(owner) as T;
  }

  forgetValues(): void {
    this.values = undefined;
  }
}

/** Whoever sent the request, when the module's `inbound` option lets them cut calls short. */
export class Caller {
  readonly calls = new Set<NestedCall>();
  private hungUp: boolean = false;

  constructor(
    private readonly request: InboundRequest,
    private readonly waitsUntil: number,
  ) {}

  /** Work that goes on after the reply is no longer the caller's to cut. */
  get deadline(): number {
    return this.request.isAwaited ? this.waitsUntil : Infinity;
  }

  get gone(): boolean {
    return this.hungUp && !this.request.isOver;
  }

  hangUp(): void {
    this.hungUp = true;
    for (const call of this.calls) call.cancel(undefined, BY_CALLER);
  }
}
