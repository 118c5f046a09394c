import type { Clock, Timer } from '../clock.js';
import type { BulkheadLimits } from '../settings.js';
import { AdaptiveLimit } from './adaptive-limit.js';
import { OverloadGuard } from './overload-guard.js';
import { Slot } from './slot.js';
import { WaitQueue, type Prioritised } from './wait-queue.js';

export type { Slot };

/** Any shorter, and an overloaded dependency would pass for a slow one. */
const SHORTEST_SILENCE = 75;

/** A call in a bulkhead's queue. */
export interface Waiter extends Prioritised<Waiter> {
  /** The enclosing call's slot, which this one may borrow when it is free. */
  lender: Slot | undefined;
  /** The waiter has left the queue and must release the slot. */
  grant(slot: Slot): void;
  /** A more important call took its place. The waiter has left the queue and must refuse its call. */
  evict?(): void;
}

/** Caps the calls that run at once, and queues the rest by priority. */
export class Bulkhead {
  /** Slots that are taken. A borrowed slot counts once. */
  active: number = 0;
  /** Those of them whose call has timed out. */
  private overdue: number = 0;
  private slotsTaken: number = 0;
  /** `maxConcurrent`, or less while it is adaptive. */
  private cap: number = 0;
  private adaptive: AdaptiveLimit | undefined = undefined;
  private readonly guard = new OverloadGuard();
  private readonly queue = new WaitQueue<Waiter>();
  private readonly returnedLoans: Slot[] = [];
  private granting: boolean = false;
  /** At most one for as long as the queue is not empty. */
  private silenceTimer: Timer | undefined = undefined;

  constructor(private limits: BulkheadLimits) {
    this.configure(limits);
  }

  /** `maxConcurrent`, or less while the limit is lowered. */
  get limit(): number {
    return Math.min(this.cap, this.guard.limit);
  }

  /** Slots whose call has not timed out. */
  get inTime(): number {
    return this.active - this.overdue;
  }

  /** The guard's limit leaves out overdue work, since a few hung calls would fill it. */
  private get isBelowLimit(): boolean {
    return this.active < this.cap && this.inTime < this.guard.limit;
  }

  get queued(): number {
    return this.queue.size;
  }

  configure(limits: BulkheadLimits): void {
    this.limits = limits;
    this.adaptive = limits.adaptive ? (this.adaptive ?? new AdaptiveLimit()) : undefined;
    this.updateCap();
    this.grantWaiters();
  }

  /** Whether a call could start now. If not, a lowered limit learns that it is still needed. */
  hasRoom(lender: Slot | undefined, now: number): boolean {
    if (lender !== undefined && !lender.lent) return true;
    if (this.queue.size === 0 && this.isBelowLimit) return true;
    this.guard.recordFull(now);
    this.grantSoon();
    return this.queue.size === 0 && this.isBelowLimit;
  }

  /** Only after `hasRoom`. */
  take(lender: Slot | undefined): Slot {
    if (lender === undefined || lender.lent || lender.released) {
      this.active++;
      return new Slot(this, undefined, ++this.slotsTaken, this.inTime);
    }
    lender.lent = true;
    return new Slot(this, lender, ++this.slotsTaken, Math.max(1, this.inTime));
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
   * late for the calls that wait, so silence for half of their wait lets them all in.
   */
  openIfSilent(clock: Clock, maxWait: number): void {
    const silence = maxWait / 2;
    if (this.silenceTimer !== undefined || !this.adaptive?.isUntested) return;
    if (silence < SHORTEST_SILENCE || silence === Infinity) return;
    const since = clock.now() - silence;
    this.silenceTimer = clock.setTimer(() => {
      this.adaptive?.openIfSilentSince(since);
      this.updateCap();
      this.grantWaiters();
    }, silence);
  }

  dequeue(waiter: Waiter): void {
    this.queue.remove(waiter);
    waiter.lender?.borrowers!.delete(waiter);
    if (this.queue.size > 0) return;
    this.silenceTimer?.cancel();
    this.silenceTimer = undefined;
  }

  release(slot: Slot): void {
    slot.released = true;
    if (slot.lent) return;
    const { lender } = slot;
    if (lender === undefined) {
      this.active--;
      if (slot.overdue) this.overdue--;
    } else {
      lender.lent = false;
      if (lender.released) return this.release(lender);
      if (lender.borrowers?.size) this.returnedLoans.push(lender);
    }
    if (this.queue.size > 0) this.grantWaiters();
  }

  /** An attempt ended well and in time. Call it before the slot is released. */
  recordSuccess(startedAt: number, now: number, slot: Slot, timeout: number): void {
    this.guard.recordSuccess(startedAt, now, slot, timeout);
    if (this.adaptive === undefined) return;
    this.adaptive.recordSuccess(startedAt, now, this.active);
    this.updateCap();
  }

  /** Returns true if the timeout came of the calls' own number, so that no circuit should count it. */
  recordTimeout(startedAt: number, now: number, slot: Slot, timeout: number): boolean {
    const isOurFault = this.guard.recordTimeout(startedAt, now, slot, timeout);
    this.adaptive?.recordTimeout(startedAt, now, this.active);
    this.updateCap();
    if (slot.lender === undefined && !slot.released && !slot.overdue) {
      slot.overdue = true;
      this.overdue++;
    }
    this.grantSoon();
    return isOurFault;
  }

  /** A body that had timed out ended well after all. Call it before the slot is released. */
  recordLateSuccess(startedAt: number, now: number): void {
    this.guard.recordLateSuccess(startedAt, now, this.active === 1 && this.overdue === 1);
  }

  private updateCap(): void {
    const { maxConcurrent } = this.limits;
    this.cap = this.adaptive?.limitBelow(maxConcurrent) ?? maxConcurrent;
  }

  /** For room that appears with no release. Bodies must not start in the middle of another call's step. */
  private grantSoon(): void {
    if (this.queue.size > 0 && this.isBelowLimit && !this.granting)
      queueMicrotask(() => this.grantWaiters());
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
    return this.isBelowLimit ? this.queue.first : undefined;
  }
}
