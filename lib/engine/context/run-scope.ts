import type { Borrower, Scope } from './scope.js';
import { SharedScope, type SharingCall } from './shared-scope.js';

/** Where a cached run works: in its first caller's request, but not under that caller. */
export class RunScope extends SharedScope {
  degraded: boolean = false;
  private borrowers: Set<Borrower> | undefined = undefined;

  constructor(first: Scope | undefined, sharers: Iterable<SharingCall>) {
    super(undefined, first, first?.request, sharers);
  }

  /** It stops here: each sharer passes it on if it takes the result. */
  override markDegraded(): void {
    this.degraded = true;
  }

  override noteQueued(borrower: Borrower): void {
    (this.borrowers ??= new Set()).add(borrower);
    super.noteQueued(borrower);
  }

  /** A caller has joined, perhaps after some of the work began to queue. */
  offerSlotsOf(joined: Scope): void {
    for (const borrower of this.borrowers ?? []) {
      if (borrower.isQueued) borrower.borrowFrom(joined);
      else this.borrowers?.delete(borrower);
    }
  }
}
