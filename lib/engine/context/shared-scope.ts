import type { Bulkhead, Slot } from '../bulkhead/bulkhead.js';
import type { Admission } from '../call/admission.js';
import type { Attempt } from '../call/attempt.js';
import type { Call } from '../call/call.js';
import type { WriteGuard } from '../call/write-guard.js';
import { PRIORITIES, type PriorityName } from '../priority.js';
import type { InboundRequest } from './inbound-request.js';
import { Scope } from './scope.js';

/** Where shared work runs. In place of one scope around it, it has those of all its waiting calls. */
export class SharedScope extends Scope {
  /** A nested call's fallback went into the result. */
  degraded: boolean = false;
  private readonly queued = new Set<Admission>();

  constructor(
    private readonly calls: ReadonlySet<Call>,
    request: InboundRequest | undefined,
    private readonly isForOneRequest: boolean,
  ) {
    super(undefined, undefined, request, undefined);
  }

  /** That of its most important caller. */
  override get priority(): PriorityName | undefined {
    const present = new Set(
      [...this.calls].map(({ scope }) => scope?.request?.priority ?? 'normal'),
    );
    return PRIORITIES.find((priority) => present.has(priority));
  }

  override get writeGuards(): readonly WriteGuard[] | undefined {
    const around = this.scopesAround();
    const guards = around.flatMap((scope) => scope?.writeGuards ?? []);
    if (guards.length === 0) return undefined;
    const callers = new Map<Attempt, number>();
    for (const scope of around) {
      for (const attempt of new Set(scope?.writeGuards?.map((guard) => guard.attempt)))
        callers.set(attempt, (callers.get(attempt) ?? 0) + 1);
    }
    return guards.map((guard) =>
      callers.get(guard.attempt)! < around.length ? { ...guard, isShared: true } : guard,
    );
  }

  /** A caller with more time may still join, so no caller's own deadline is passed on. */
  override deadlineAt(now: number): number {
    return (this.isForOneRequest ? this.request?.caller?.deadlineAt(now) : undefined) ?? Infinity;
  }

  /** Any caller may lend a slot, or a full group could deadlock. Two pieces of work may wait for each other. */
  override slotIn(bulkhead: Bulkhead, searched: Set<Scope> = new Set()): Slot | undefined {
    if (searched.has(this)) return undefined;
    searched.add(this);
    let found: Slot | undefined;
    for (const { scope } of this.calls) {
      const offered = scope?.slotIn(bulkhead, searched);
      if (offered?.isBetterLenderThan(found)) found = offered;
      if (found?.lent === false) break;
    }
    return found;
  }

  override isWithin(scope: Scope, searched: Set<Scope> = new Set()): boolean {
    if (this === scope || searched.has(this)) return this === scope;
    searched.add(this);
    return this.scopesAround().some((around) => around?.isWithin(scope, searched));
  }

  override noteQueued(admission: Admission): void {
    if (this.queued.has(admission)) return;
    this.queued.add(admission);
    for (const scope of this.scopesAround()) scope?.noteQueued(admission);
  }

  /** A caller has joined, perhaps after some of the work began to queue. */
  offerSlotsOf(joined: Scope): void {
    for (const admission of this.queued) {
      if (admission.isQueued) admission.borrowFrom(joined);
      else this.queued.delete(admission);
    }
  }

  /** It stops here: each call passes it on if it takes the result. */
  override markDegraded(): void {
    this.degraded = true;
  }

  private scopesAround(): (Scope | undefined)[] {
    return [...new Set([...this.calls].map(({ scope }) => scope))];
  }
}
