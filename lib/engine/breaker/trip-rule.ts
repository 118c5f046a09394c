import { RollingCounts } from '../rolling-counts.js';
import type { BreakerSettings } from '../settings.js';

const CALLS = 0;
const FAILURES = 1;
const SLOW = 2;

export interface WindowCounts {
  readonly calls: number;
  readonly failures: number;
  readonly slow: number;
}

/** Keeps a circuit's window and says when it should open. */
export class TripRule {
  private readonly counts: RollingCounts;
  private failuresInARow: number = 0;

  constructor(window: number) {
    this.counts = new RollingCounts(3, window);
  }

  /** Returns the reason to open, if there now is one. */
  record(
    failed: boolean,
    slow: boolean,
    now: number,
    settings: BreakerSettings,
  ): string | undefined {
    const { counts } = this;
    counts.advance(now);
    counts.add(CALLS);
    if (slow) counts.add(SLOW);
    if (failed) counts.add(FAILURES);
    this.failuresInARow = failed ? this.failuresInARow + 1 : 0;

    const { consecutiveFailures, slowCall } = settings;
    if (consecutiveFailures !== false && this.failuresInARow >= consecutiveFailures) {
      return `${this.failuresInARow} failures in a row`;
    }
    const calls = counts.recent(CALLS);
    if (calls < settings.minimumCalls) return undefined;
    // The rate also rises as old successes leave the window. That must not let a good call open it.
    if (!failed && !slow && calls > settings.minimumCalls) return undefined;
    if (counts.recent(FAILURES) * 100 >= settings.failureRate * calls) {
      return `${counts.recent(FAILURES)} of ${calls} calls failed`;
    }
    if (slowCall !== false && counts.recent(SLOW) * 100 >= slowCall.rate * calls) {
      return `${counts.recent(SLOW)} of ${calls} calls were slow`;
    }
    return undefined;
  }

  read(now: number): WindowCounts {
    const { counts } = this;
    counts.advance(now);
    return {
      calls: counts.recent(CALLS),
      failures: counts.recent(FAILURES),
      slow: counts.recent(SLOW),
    };
  }

  setWindow(window: number, now: number): void {
    this.counts.setWindow(window, now);
  }

  clear(): void {
    this.counts.clearWindow();
    this.failuresInARow = 0;
  }
}
