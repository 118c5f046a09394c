import type { Slot } from './slot.js';

// These three are shares of the timeout.
/** A faster success may have come from a cache, and says nothing about a queue. */
const TELLING = 1 / 4;
/** A slower success may have stood in a queue. */
const SLOW = 1 / 2;
/** A queue explains a timeout if it accounts for this much of it. */
const EXPLAINED = 2 / 3;
/** Fewer calls than this are no crowd. */
const MIN_LOAD = 4;

/**
 * Tells whether a call timed out in a queue of our own calls, such as a connection pool's.
 *
 * A queue serves in order, and its wait grows with its length. So calls were once fast, those just
 * ahead succeeded barely in time, and no call from behind got past. An outage has no such
 * successes, a slow dependency was never fast, and a call that hangs by chance is overtaken.
 */
export class QueueDetector {
  /** How fast the queue moves: the newest telling success's latency for each call then in flight. */
  timePerCall: number = 0;
  /** Timeouts that the queue has explained since that success. */
  explained: number = 0;
  private newestOrder: number = 0;
  /** When it ended, if it was slow. */
  private slowEndedAt: number = -Infinity;
  private wasFast: boolean = false;

  recordSuccess(startedAt: number, now: number, slot: Slot, timeout: number): void {
    const latency = now - startedAt;
    const isSlow = latency > timeout * SLOW;
    if (!isSlow) this.wasFast = true;
    if (latency < timeout * TELLING || slot.order < this.newestOrder) return;
    this.newestOrder = slot.order;
    this.slowEndedAt = isSlow ? now : -Infinity;
    this.timePerCall = latency / slot.load;
    this.explained = 0;
  }

  /** Returns true if a queue explains the timeout. */
  recordTimeout(startedAt: number, slot: Slot, timeout: number): boolean {
    if (!this.wasFast || slot.order < this.newestOrder || this.slowEndedAt < startedAt)
      return false;
    if (slot.load * this.timePerCall < timeout * EXPLAINED) {
      // The dependency has changed. Later calls met more load only because this one did not end.
      this.slowEndedAt = -Infinity;
      return false;
    }
    if (slot.load < MIN_LOAD) return false;
    this.explained++;
    return true;
  }

  /** The dependency was slow under a light load too, so it must first be fast again. */
  reset(): void {
    this.wasFast = false;
  }
}
