import { RollingCounts } from '../rolling-counts.js';

const CALLS = 0;
const SPENT = 1;
const WINDOW = 10_000;

/** Caps a group's retries, failovers and hedges at 20% of its recent calls, plus 10. */
export class Budget {
  private readonly counts = new RollingCounts(2, WINDOW);

  earn(now: number): void {
    this.counts.advance(now);
    this.counts.add(CALLS);
  }

  trySpend(now: number): boolean {
    const { counts } = this;
    counts.advance(now);
    if (counts.recent(SPENT) >= Math.floor(counts.recent(CALLS) / 5) + 10) return false;
    counts.add(SPENT);
    return true;
  }
}
