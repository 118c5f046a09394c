import type { Call } from '../call/call.js';
import type { PriorityName } from '../priority.js';

/** One inbound request or message, as the calls made for it see it. */
export abstract class InboundRequest {
  /** Orders the queues that its calls meet. */
  priority: PriorityName = 'normal';
  /** Its sender, if that may end the wait for calls. */
  caller: Caller | undefined = undefined;
  private values: Map<object, unknown> | undefined = undefined;

  /** @param payload What Nest injects as `REQUEST`, if this transport shows it. */
  constructor(readonly payload?: object) {}

  /**
   * A socket or timer that a request made outlives it and still runs callbacks in its context,
   * perhaps on behalf of other requests. So a request that is over keeps nothing and ends no call.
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

/** Whoever sent the request, when the module's `inbound` option lets them end the wait for calls. */
export class Caller {
  /** The outermost calls that are running for it. */
  readonly calls = new Set<Call>();
  private hungUp: boolean = false;

  constructor(
    private readonly request: InboundRequest,
    private readonly deadline: number,
  ) {}

  get awaitsReply(): boolean {
    return this.request.isAwaited;
  }

  /** Infinity once it has given up, or has the start of its reply. */
  deadlineAt(now: number): number {
    return this.isWaiting(now) && this.awaitsReply ? this.deadline : Infinity;
  }

  isWaiting(now: number): boolean {
    return !this.hungUp && !this.request.isOver && (now < this.deadline || !this.awaitsReply);
  }

  hangUp(): void {
    this.hungUp = true;
    for (const call of this.calls) call.onHangUp();
  }
}
