import type { Clock, Timer } from '../clock.js';
import { LinkedList, type Linked } from '../linked-list.js';
import type { RateLimitSettings } from '../settings.js';

/** Absorbs the rounding of many small refills. */
const TOLERANCE = 1e-9;

interface Waiter extends Linked<Waiter> {
  readonly onToken: () => void;
}

/**
 * A token bucket that starts full, with a queue of calls that wait for a token. A waiter takes its
 * token only when it leaves the queue, so one that is cancelled costs the others nothing.
 */
export class RateLimiter {
  private tokens: number = Infinity;
  private filledAt: number = 0;
  /** Those of the newest call, so that waiters follow a live change. */
  private settings!: RateLimitSettings;
  private readonly queue = new LinkedList<Waiter>();
  private clock!: Clock;
  /** Runs while the queue is not empty. */
  private timer: Timer | undefined = undefined;

  /** Milliseconds until a new call would get a token; zero if one is free. Ask this first. */
  waitAt(now: number, settings: RateLimitSettings): number {
    const changed = settings !== this.settings;
    this.settings = settings;
    this.refill(now);
    if (changed) this.schedule();
    return this.timeUntil(this.queue.size + 1);
  }

  /** Only when `waitAt` gave zero. */
  take(): void {
    this.tokens--;
  }

  /** Queues for a token, which is taken by the time of `onToken`. Cancelling leaves the queue. */
  wait(clock: Clock, onToken: () => void): Timer {
    const waiter: Waiter = { onToken, previous: undefined, next: undefined };
    this.clock = clock;
    this.queue.add(waiter);
    if (this.queue.size === 1) this.schedule();
    return {
      cancel: () => {
        if (waiter.next === undefined) return;
        this.queue.remove(waiter);
        if (this.queue.size === 0) this.schedule();
      },
    };
  }

  /**
   * Gives back the token of a call that never ran, less what was refilled in the milliseconds that
   * it was held. That refill may already have let another call through in its place.
   */
  refund(heldFor: number = 0): void {
    const { limit, per } = this.settings;
    this.tokens += Math.max(0, 1 - (heldFor * limit) / per);
    this.schedule();
  }

  private refill(now: number): void {
    const { limit, per } = this.settings;
    this.tokens = Math.min(limit, this.tokens + (Math.max(0, now - this.filledAt) * limit) / per);
    this.filledAt = Math.max(this.filledAt, now);
  }

  private timeUntil(tokens: number): number {
    const missing = tokens - this.tokens;
    return missing <= TOLERANCE ? 0 : (missing * this.settings.per) / this.settings.limit;
  }

  /** Sets the timer for the first waiter, if there is one. */
  private schedule(): void {
    this.timer?.cancel();
    this.timer = undefined;
    if (this.queue.size === 0) return;
    this.refill(this.clock.now());
    this.timer = this.clock.setTimer(() => this.serveWaiters(), this.timeUntil(1));
  }

  private serveWaiters(): void {
    this.refill(this.clock.now());
    try {
      while (this.queue.first !== undefined && this.timeUntil(1) === 0) {
        const waiter = this.queue.first;
        this.queue.remove(waiter);
        this.take();
        waiter.onToken();
      }
    } finally {
      this.schedule();
    }
  }
}
