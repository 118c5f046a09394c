import { AsyncLocalStorage } from 'node:async_hooks';
import type { Bulkhead, Slot } from '../bulkhead/bulkhead.js';
import type { CallContext } from './call-context.js';
import type { Interruption } from './interruption.js';
import type { Caller, InboundRequest } from './inbound-request.js';
import type { AttemptSeries } from '../call/operation.js';

/** What code can see of the attempt that it runs in. */
export interface RunningAttempt {
  readonly context: CallContext;
  readonly interruption: Interruption;
  readonly series: AttemptSeries;
  /** The whole call's timeout, or Infinity. */
  readonly timeout: number;
  /** When it, or a call around it, runs out of time, or Infinity. */
  readonly deadline: number;
}

/** A call that waits for a slot. */
export interface Borrower {
  readonly isQueued: boolean;
  borrowFrom(scope: Scope): void;
}

/** The one value that follows a piece of code through its awaits and callbacks. */
export class Scope {
  /** A stream goes on after its verdict, as part of whatever subscribed to it. */
  streams: boolean = false;

  constructor(
    private ownAttempt: RunningAttempt | undefined,
    private slot: Slot | undefined,
    public outer: Scope | undefined,
    readonly request: InboundRequest | undefined,
    /** Set only outside every call: nested calls learn of the caller through their parent. */
    readonly caller: Caller | undefined,
  ) {}

  get attempt(): RunningAttempt | undefined {
    return this.streams ? this.outer?.attempt : this.ownAttempt;
  }

  /** When the request's sender stops waiting, however deep in calls this code is. */
  get inboundDeadline(): number {
    return this.caller?.deadline ?? this.outer?.inboundDeadline ?? Infinity;
  }

  /** The nearest slot of this bulkhead that an enclosing call holds. */
  slotIn(bulkhead: Bulkhead, searched?: Set<Scope>): Slot | undefined {
    return this.slot?.isHeldIn(bulkhead) ? this.slot : this.outer?.slotIn(bulkhead, searched);
  }

  /** Tells shared work around this code, whose later callers may have a slot to lend. */
  noteQueued(borrower: Borrower): void {
    this.outer?.noteQueued(borrower);
  }

  /** A fallback or a stale value fed the code that runs here, and so everything around it. */
  markDegraded(): void {
    this.request?.markDegraded();
    this.outer?.markDegraded();
  }

  /** Timers and sockets made in a call outlive it, and must not keep its arguments alive. */
  end(): void {
    this.ownAttempt = this.slot = undefined;
    if (!this.streams) this.outer = undefined;
  }
}

export const scopes = new AsyncLocalStorage<Scope | undefined>();

/** The protected call that this code runs in, if any. */
export function currentCall(): CallContext | undefined {
  return scopes.getStore()?.attempt?.context;
}

/** Runs work that no timeout, deadline or cancellation of the calls around it may cut. */
export function detached<T>(work: () => T): T {
  const scope = scopes.getStore();
  if (scope === undefined) return work();
  const lender = scope.attempt === undefined ? scope.outer : scope;
  return scopes.run(new Scope(undefined, undefined, lender, scope.request, undefined), work);
}
