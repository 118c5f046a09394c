import type { Bulkhead, Slot } from '../bulkhead/bulkhead.js';
import type { InboundRequest } from './inbound-request.js';
import { Scope, type RunningAttempt } from './scope.js';

export interface SharingCall {
  readonly scope: Scope | undefined;
  /** When the calls around it, or its remote caller, stop waiting. */
  readonly outerDeadline: number;
}

/** For work that several calls wait on. Any of them may lend it a slot, or a full group could deadlock. */
export class SharedScope extends Scope {
  constructor(
    attempt: RunningAttempt | undefined,
    first: Scope | undefined,
    request: InboundRequest | undefined,
    private callers: Iterable<SharingCall>,
  ) {
    super(attempt, undefined, first, request, undefined);
  }

  /** Many paths may lead to one shared scope, and two runs may each be waiting on the other. */
  override slotIn(bulkhead: Bulkhead, searched: Set<Scope> = new Set()): Slot | undefined {
    if (searched.has(this)) return undefined;
    searched.add(this);
    let found = super.slotIn(bulkhead, searched);
    for (const { scope } of this.callers) {
      if (bulkhead.hasRoom(found)) break;
      const offered = scope?.slotIn(bulkhead, searched);
      if (offered?.isBetterLenderThan(found)) found = offered;
    }
    return found;
  }

  override end(): void {
    super.end();
    this.callers = [];
  }
}
