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
  /** A request's own scope, or that of shared work. Chains can be long, so nothing here recurses. */
  private readonly root: Scope;
  // oxlint-disable-next-line no-unused-private-class-members -- it is read from other scopes
  private ended: boolean = false;
  private keptGuards: readonly WriteGuard[] | undefined = undefined;
  private keptContext: CallContext | undefined = undefined;

  constructor(
    /** The attempt whose body this code is, until that body ends. */
    public directAttempt: Attempt | undefined,
    private outer: Scope | undefined,
    readonly request: InboundRequest | undefined,
    /** Set only on a request's own scope, so that it reaches only the outermost calls. */
    private readonly ownCaller: Caller | undefined,
  ) {
    this.root = outer?.root ?? this;
  }

  /** The innermost attempt around this code whose body is still running. */
  get attempt(): Attempt | undefined {
    return Scope.firstRunning(this)?.directAttempt;
  }

  get context(): CallContext | undefined {
    return this.keptContext ?? this.attempt?.context;
  }

  /** The remote caller, for code that is outside every call. */
  get caller(): Caller | undefined {
    return Scope.firstRunning(this)?.ownCaller;
  }

  get priority(): PriorityName | undefined {
    return this.root === this ? this.request?.priority : this.root.priority;
  }

  /** For `claimWrite`. Even detached code would run again with a retry. */
  get writeGuards(): readonly WriteGuard[] | undefined {
    if (this.directAttempt !== undefined) return this.directAttempt.writeGuards;
    return this.keptGuards ?? this.outer?.writeGuards;
  }

  /** When the first of those who still wait for this code runs out of time. It may be Infinity. */
  deadlineAt(now: number): number {
    let deadline = this.directAttempt?.ownDeadline ?? this.ownCaller?.deadlineAt(now) ?? Infinity;
    let { outer } = this;
    for (; outer?.outer !== undefined && !(outer instanceof DetachedScope); outer = outer.outer)
      deadline = Math.min(deadline, outer.directAttempt?.ownDeadline ?? Infinity);
    return Math.min(deadline, outer?.deadlineAt(now) ?? Infinity);
  }

  /** The nearest slot of this bulkhead that an enclosing call holds, for a nested call to borrow. */
  slotIn(bulkhead: Bulkhead, searched?: Set<Scope>): Slot | undefined {
    const own = this.directAttempt?.slot;
    if (own?.isHeldIn(bulkhead)) return own;
    for (let { outer } = this; outer?.outer !== undefined; outer = outer.outer) {
      const slot = outer.directAttempt?.slot;
      if (slot?.isHeldIn(bulkhead)) return slot;
    }
    return this.root === this ? undefined : this.root.slotIn(bulkhead, searched);
  }

  /** Whether this code is part of that shared work. */
  isWithin(shared: Scope, searched?: Set<Scope>): boolean {
    return this.root !== this && this.root.isWithin(shared, searched);
  }

  /** Tells shared work around this code, whose later callers may have a slot to lend. */
  noteQueued(admission: Admission): void {
    if (this.root !== this) this.root.noteQueued(admission);
  }

  /** A fallback or a stale value fed the code that runs here, and so everything around it. */
  markDegraded(): void {
    if (this.root === this) this.request?.markDegraded();
    else this.root.markDegraded();
  }

  /**
   * Timers and sockets made in a call outlive it, and must keep neither its arguments nor a chain of
   * ended scopes alive.
   * @param keptGuards For a body that has run more than once, and may have left a write behind each time.
   * @param keptContext For an unsubscribed stream, whose Promises run on and may check their signal.
   */
  end(keptGuards: readonly WriteGuard[] | undefined, keptContext?: CallContext): void {
    this.keptGuards = keptGuards;
    this.keptContext = keptContext;
    this.directAttempt = undefined;
    this.ended = true;
    const outer = (this.outer = Scope.firstRunning(this.outer));
    if (!(outer instanceof DetachedScope)) return;
    while (outer.outer?.ended || outer.outer instanceof DetachedScope)
      outer.outer = outer.outer.outer;
  }

  private static firstRunning(scope: Scope | undefined): Scope | undefined {
    while (scope?.ended) scope = scope.outer;
    return scope;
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
  return currentScope()?.context;
}

/** Runs work that no signal, deadline or request limit of the calls around it reaches. */
export function detached<T>(work: () => T): T {
  const scope = currentScope();
  if (scope === undefined || scope instanceof DetachedScope) return work();
  return scopes.run(new DetachedScope(undefined, scope, scope.request, undefined), work);
}
