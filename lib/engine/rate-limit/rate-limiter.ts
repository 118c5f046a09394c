import type { RateLimitSettings } from '../settings.js';

/** A token bucket that starts full. Tokens go negative while calls wait for their turn. */
export class RateLimiter {
  private tokens: number = Infinity;
  private filledAt: number = 0;

  /** Milliseconds until a token is free; zero if one is. */
  waitAt(now: number, { limit, per }: RateLimitSettings): number {
    this.tokens = Math.min(limit, this.tokens + (Math.max(0, now - this.filledAt) * limit) / per);
    this.filledAt = Math.max(this.filledAt, now);
    // The tolerance absorbs the rounding of many small refills.
    return this.tokens >= 1 - 1e-9 ? 0 : ((1 - this.tokens) * per) / limit;
  }

  take(): void {
    this.tokens--;
  }

  /**
   * The call never reached the dependency, so it used none of the quota. While others are waiting
   * its turn is lost instead: a newcomer would be given the same turn as the last of them.
   */
  refund(): void {
    if (this.tokens >= -1) this.tokens++;
  }
}
