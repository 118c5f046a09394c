import type { Bulkhead, Waiter } from './bulkhead.js';

/** Room for one piece of work. A nested call borrows it, and it stays taken until both are done. */
export class Slot {
  released: boolean = false;
  lent: boolean = false;
  /** Its call has timed out, and the body runs on. */
  overdue: boolean = false;
  borrowers: Set<Waiter> | undefined = undefined;

  constructor(
    readonly bulkhead: Bulkhead,
    readonly lender: Slot | undefined,
    /** Rises with each slot taken. It orders calls that began in the same millisecond too. */
    readonly order: number,
    /** The calls in flight and in time when it was taken, with this one. */
    readonly load: number,
  ) {}

  isHeldIn(bulkhead: Bulkhead): boolean {
    return this.bulkhead === bulkhead && !this.released;
  }

  addBorrower(waiter: Waiter): void {
    (this.borrowers ??= new Set()).add(waiter);
  }

  isBetterLenderThan(present: Slot | undefined): boolean {
    return present === undefined || present.released || !this.lent;
  }
}
