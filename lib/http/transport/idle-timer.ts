import type { Clock, Timer } from '../../engine/index.js';

/** Calls back once no data has moved for `limit` milliseconds. */
export class IdleTimer {
  private movedAt: number;
  private timer: Timer;

  constructor(
    private readonly clock: Clock,
    private readonly limit: number,
    private readonly onIdle: () => void,
  ) {
    this.movedAt = clock.now();
    this.timer = clock.setBackgroundTimer(() => this.check(), limit);
  }

  moved(): void {
    this.movedAt = this.clock.now();
  }

  cancel(): void {
    this.timer.cancel();
  }

  private check(): void {
    const left = this.movedAt + this.limit - this.clock.now();
    if (left <= 0) this.onIdle();
    else this.timer = this.clock.setBackgroundTimer(() => this.check(), left);
  }
}
