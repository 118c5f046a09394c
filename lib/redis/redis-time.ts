/** More than two clocks drift apart between exchanges, in milliseconds. */
const DRIFT = 0.1;

/**
 * Redis's clock, the only one that all replicas agree on. The estimate errs late, by at most one
 * request's way to Redis, so a change made after another was stored always gets the later time.
 */
export class RedisTime {
  isKnown: boolean = false;
  /** Zero until Redis has answered, so that times taken before then can be converted later. */
  private offset: number = 0;

  /** Redis read its clock, in whole milliseconds, between these two readings of ours. */
  observe(sentAt: number, ranAt: number, receivedAt: number): void {
    const previous = this.isKnown ? this.offset + DRIFT : Infinity;
    this.offset = Math.max(ranAt - receivedAt, Math.min(previous, ranAt + 1 - sentAt));
    this.isKnown = true;
  }

  fromLocal(time: number): number {
    return Math.ceil(time + this.offset);
  }

  toLocal(time: number): number {
    return time - this.offset;
  }
}
