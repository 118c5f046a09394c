import { AsyncLocalStorage } from 'node:async_hooks';
import type { Bulkhead, Slot } from '../bulkhead/bulkhead.js';
import type { Admission } from '../call/admission.js';
import type { Attempt } from '../call/attempt.js';
import type { WriteGuard } from '../call/write-guard.js';
import type { PriorityName } from '../priority.js';
import type { CallContext } from './call-context.js';
import type { Caller, InboundRequest } from './inbound-request.js';

/**
 * What follows a piece of code through its awaits and callbacks: the request, and the attempt around
 * it. When an attempt's body ends, what it left running belongs to the scope around it.
 */
export class Scope {
  private ended: boolean = false;
  private keptGuards: readonly WriteGuard[] | undefined = undefined;

  constructor(
    /** The attempt whose body this code is, until that body ends. */
    public directAttempt: Attempt | undefined,
    protected outer: Scope | undefined,
    readonly request: InboundRequest | undefined,
    /** Set only on a request's own scope, so that it reaches only the outermost calls. */
    private readonly ownCaller: Caller | undefined,
  ) {}

  /** The innermost attempt around this code whose body is still running. */
  get attempt(): Attempt | undefined {
    return this.ended ? this.outer?.attempt : this.directAttempt;
  }

  /** The remote caller, for code that is outside every call. */
  get caller(): Caller | undefined {
    return this.ended ? this.outer?.caller : this.ownCaller;
  }

  get priority(): PriorityName | undefined {
    return this.request?.priority ?? this.outer?.priority;
  }

  /** For `claimWrite`. Even detached code would run again with a retry. */
  get writeGuards(): readonly WriteGuard[] | undefined {
    if (this.directAttempt !== undefined) return this.directAttempt.writeGuards;
    return this.keptGuards ?? this.outer?.writeGuards;
  }

  /** When the first of those who still wait for this code runs out of time. It may be Infinity. */
  deadlineAt(now: number): number {
    const own = this.directAttempt?.ownDeadline ?? this.ownCaller?.deadlineAt(now) ?? Infinity;
    return Math.min(own, this.outer?.deadlineAt(now) ?? Infinity);
  }

  /** The nearest slot of this bulkhead that an enclosing call holds, for a nested call to borrow. */
  slotIn(bulkhead: Bulkhead, searched?: Set<Scope>): Slot | undefined {
    const slot = this.directAttempt?.slot;
    return slot?.isHeldIn(bulkhead) ? slot : this.outer?.slotIn(bulkhead, searched);
  }

  isWithin(scope: Scope, searched?: Set<Scope>): boolean {
    return this === scope || (this.outer?.isWithin(scope, searched) ?? false);
  }

  /** Tells shared work around this code, whose later callers may have a slot to lend. */
  noteQueued(admission: Admission): void {
    this.outer?.noteQueued(admission);
  }

  /** A fallback or a stale value fed the code that runs here, and so everything around it. */
  markDegraded(): void {
    if (this.outer === undefined) this.request?.markDegraded();
    else this.outer.markDegraded();
  }

  /**
   * Timers and sockets made in a call outlive it, and must keep neither its arguments nor a chain of
   * ended scopes alive.
   * @param keptGuards For a body that has run more than once, and may have left a write behind each time.
   */
  end(keptGuards: readonly WriteGuard[] | undefined): void {
    this.keptGuards = keptGuards;
    this.directAttempt = undefined;
    this.ended = true;
    while (this.outer?.ended) this.outer = this.outer.outer;
    const { outer } = this;
    if (!(outer instanceof DetachedScope)) return;
    while (outer.outer?.ended || outer.outer instanceof DetachedScope)
      outer.outer = outer.outer.outer;
  }
}

/** Hides the calls and the caller around it, but still borrows their slots. */
class DetachedScope extends Scope {
  override deadlineAt(): number {
    return Infinity;
  }
}

export const scopes = new AsyncLocalStorage<Scope | undefined>();

export function currentScope(): Scope | undefined {
  return scopes.getStore();
}

/** The scope in which one inbound request or message is served. */
export function requestScope(request: InboundRequest, caller: Caller | undefined): Scope {
  request.caller = caller;
  return new Scope(undefined, undefined, request, caller);
}

/** The protected call that this code runs in, if any. */
export function currentCall(): CallContext | undefined {
  return currentScope()?.attempt?.context;
}

/** Runs work that no signal, deadline or request limit of the calls around it reaches. */
export function detached<T>(work: () => T): T {
  const scope = currentScope();
  if (scope === undefined || scope instanceof DetachedScope) return work();
  return scopes.run(new DetachedScope(undefined, scope, scope.request, undefined), work);
}
