import type { Clock, Timer } from '../clock.js';
import type { BulkheadLimits } from '../settings.js';
import { AdaptiveLimit } from './adaptive-limit.js';
import { WaitQueue, type Prioritised } from './wait-queue.js';

/** Any shorter, and an overloaded dependency would pass for a slow one. */
const SHORTEST_SILENCE = 75;

export interface Waiter extends Prioritised<Waiter> {
  /** The enclosing call's slot, which this one may borrow when it is free. */
  lender: Slot | undefined;
  /** The waiter has left the queue and must release the slot. */
  grant(slot: Slot): void;
  /** A more important call took its place. The waiter has left the queue and must refuse its call. */
  evict?(): void;
}

/** Room for one piece of work. A nested call borrows it, and it stays taken until both are done. */
export class Slot {
  released: boolean = false;
  lent: boolean = false;
  borrowers: Set<Waiter> | undefined = undefined;

  constructor(
    readonly bulkhead: Bulkhead,
    readonly lender: Slot | undefined,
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

export class Bulkhead {
  /** Slots that are taken. A borrowed slot counts once. */
  active: number = 0;
  /** `maxConcurrent`, or less while it is adaptive. */
  limit: number = 0;
  private adaptive: AdaptiveLimit | undefined = undefined;
  private readonly queue = new WaitQueue<Waiter>();
  private readonly returnedLoans: Slot[] = [];
  private granting: boolean = false;
  /** At most one for as long as the queue is not empty. */
  private opening: Timer | undefined = undefined;

  constructor(private limits: BulkheadLimits) {
    this.configure(limits);
  }

  get queued(): number {
    return this.queue.size;
  }

  configure(limits: BulkheadLimits): void {
    this.limits = limits;
    this.adaptive = limits.adaptive ? (this.adaptive ?? new AdaptiveLimit()) : undefined;
    this.updateLimit();
    this.grantWaiters();
  }

  hasRoom(lender: Slot | undefined, _now?: number): boolean {
    return (
      (lender !== undefined && !lender.lent) || (this.active < this.limit && this.queue.size === 0)
    );
  }

  /** Only after `hasRoom`. */
  take(lender: Slot | undefined): Slot {
    if (lender === undefined || lender.lent || lender.released) {
      this.active++;
      return new Slot(this, undefined);
    }
    lender.lent = true;
    return new Slot(this, lender);
  }

  /** Returns false if the queue is full and holds no less important call to evict. */
  enqueue(waiter: Waiter): boolean {
    let evicted: Waiter | undefined;
    if (this.queue.size >= this.limits.maxQueue) {
      evicted = this.queue.lastBelow(waiter);
      if (evicted?.evict === undefined) return false;
      this.dequeue(evicted);
    }
    this.queue.add(waiter);
    waiter.lender?.addBorrower(waiter);
    evicted?.evict!();
    return true;
  }

  /** Lets a waiter borrow this slot, now or when it is free, in place of the one that it had. */
  lend(lender: Slot, waiter: Waiter): void {
    waiter.lender?.borrowers!.delete(waiter);
    waiter.lender = lender;
    lender.addBorrower(waiter);
    this.returnedLoans.push(lender);
    this.grantWaiters();
  }

  /**
   * An adaptive limit starts low and rises with results. Those of a slow dependency would come too
   * late for the calls that wait, so silence for half of their patience lets them all in.
   */
  openIfSilent(clock: Clock, patience: number): void {
    const silence = patience / 2;
    if (this.opening !== undefined || !this.adaptive?.isUntested) return;
    if (silence < SHORTEST_SILENCE || silence === Infinity) return;
    const since = clock.now() - silence;
    this.opening = clock.setTimer(() => {
      this.adaptive?.openIfSilentSince(since);
      this.updateLimit();
      this.grantWaiters();
    }, silence);
  }

  dequeue(waiter: Waiter): void {
    this.queue.remove(waiter);
    waiter.lender?.borrowers!.delete(waiter);
    if (this.queue.size > 0) return;
    this.opening?.cancel();
    this.opening = undefined;
  }

  release(slot: Slot): void {
    slot.released = true;
    if (slot.lent) return;
    const { lender } = slot;
    if (lender === undefined) {
      this.active--;
    } else {
      lender.lent = false;
      if (lender.released) return this.release(lender);
      if (lender.borrowers?.size) this.returnedLoans.push(lender);
    }
    if (this.queue.size > 0) this.grantWaiters();
  }

  /** Only time spent running tells an adaptive limit anything. */
  recordRun(startedAt: number, now: number, timedOut: boolean): void {
    if (this.adaptive === undefined) return;
    if (timedOut) this.adaptive.recordTimeout(startedAt, now, this.active);
    else this.adaptive.recordSuccess(startedAt, now, this.active);
    this.updateLimit();
  }

  /** An attempt that began at `startedAt` ended well and in time. Call it before the slot is released. */
  recordSuccess(startedAt: number, now: number, _slot?: Slot, _timeout?: number): void {
    this.recordRun(startedAt, now, false);
  }

  /** Returns true if the timeout came of the calls' own number, so that no circuit should count it. */
  recordTimeout(startedAt: number, now: number, _slot?: Slot): boolean {
    this.recordRun(startedAt, now, true);
    return false;
  }

  /** A body that had timed out ended well after all. Call it before the slot is released. */
  recordLateSuccess(_startedAt: number, _now: number): void {}

  private updateLimit(): void {
    const { maxConcurrent } = this.limits;
    this.limit = this.adaptive?.limitBelow(maxConcurrent) ?? maxConcurrent;
  }

  /** A loop, not recursion: a whole queue of calls may each end as soon as it is granted. */
  private grantWaiters(): void {
    if (this.granting) return;
    this.granting = true;
    try {
      for (let waiter = this.nextWaiter(); waiter !== undefined; waiter = this.nextWaiter()) {
        this.dequeue(waiter);
        waiter.grant(this.take(waiter.lender));
      }
    } finally {
      this.granting = false;
    }
  }

  private nextWaiter(): Waiter | undefined {
    for (let loan = this.returnedLoans.pop(); loan !== undefined; loan = this.returnedLoans.pop()) {
      if (loan.lent || loan.released) continue;
      for (const borrower of loan.borrowers!) return borrower;
    }
    return this.active < this.limit ? this.queue.first : undefined;
  }
}
