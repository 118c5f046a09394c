import { RollingCounts } from '../engine/index.js';
import type { InstanceStatus } from './instance-status.js';

const WINDOW = 10_000;
const REQUESTS = 0;
const FAILURES = 1;
const ANSWERS = 2;
const ANSWER_TIME = 3;

type Figures = Pick<InstanceStatus, 'requests' | 'failures' | 'rate' | 'errorShare' | 'latency'>;

/** One instance's figures, for people to read. No decision rests on them. */
export class Traffic {
  private readonly counts = new RollingCounts(4, WINDOW);

  /** Every request that ends is added, and then may be added as an answer or a failure. */
  addRequest(now: number): void {
    this.counts.advance(now);
    this.counts.add(REQUESTS);
  }

  addAnswer(latency: number): void {
    this.counts.add(ANSWERS);
    this.counts.add(ANSWER_TIME, latency);
  }

  addFailure(): void {
    this.counts.add(FAILURES);
  }

  read(now: number): Figures {
    const { counts } = this;
    counts.advance(now);
    const [requests, answers] = [counts.recent(REQUESTS), counts.recent(ANSWERS)];
    return {
      requests: counts.total(REQUESTS),
      failures: counts.total(FAILURES),
      rate: (requests * 1000) / WINDOW,
      errorShare: requests === 0 ? 0 : counts.recent(FAILURES) / requests,
      latency: answers === 0 ? undefined : counts.recent(ANSWER_TIME) / answers,
    };
  }
}
