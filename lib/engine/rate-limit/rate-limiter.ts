import type { RateLimitSettings } from '../settings.js';

/** A token bucket that starts full. Tokens go negative while calls wait for their turn. */
export class RateLimiter {
  private tokens: number = Infinity;
  private filledAt: number = 0;

  /** Milliseconds until a token is free; zero if one is. */
  waitAt(now: number, { limit, per }: RateLimitSettings): number {
    this.tokens = Math.min(limit, this.tokens + (Math.max(0, now - this.filledAt) * limit) / per);
    this.filledAt = now;
    // The tolerance absorbs the rounding of many small refills.
    return this.tokens >= 1 - 1e-9 ? 0 : ((1 - this.tokens) * per) / limit;
  }

  take(): void {
    this.tokens--;
  }

  /** The call never reached the dependency, so it used none of the quota. */
  refund(): void {
    this.tokens++;
  }
}
