import type { Bulkhead, Slot } from '../bulkhead/bulkhead.js';
import type { InboundRequest } from './inbound-request.js';
import { Scope, type RunningAttempt } from './scope.js';

export interface SharingCall {
  readonly scope: Scope | undefined;
  /** When the calls around it, or its remote caller, stop waiting. */
  readonly outerDeadline: number;
}

/** The one that can wait longest. A tie keeps the first, so runs that await each other never loop. */
export function morePatient<Call extends SharingCall>(first: Call, second: Call): Call {
  return second.outerDeadline > first.outerDeadline ? second : first;
}

/** For work that several calls wait on. Any of them may lend it a slot, or a full group could deadlock. */
export class SharedScope extends Scope {
  /** Two runs may each be waiting on the other. */
  private searching: boolean = false;

  constructor(
    attempt: RunningAttempt | undefined,
    first: Scope | undefined,
    request: InboundRequest | undefined,
    private callers: Iterable<SharingCall>,
  ) {
    super(attempt, undefined, first, request, undefined);
  }

  override slotIn(bulkhead: Bulkhead): Slot | undefined {
    if (this.searching) return undefined;
    this.searching = true;
    let found = super.slotIn(bulkhead);
    for (const { scope } of this.callers) {
      if (bulkhead.hasRoom(found)) break;
      found = scope?.slotIn(bulkhead) ?? found;
    }
    this.searching = false;
    return found;
  }

  override end(): void {
    super.end();
    this.callers = [];
  }
}
