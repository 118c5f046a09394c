import { clearTimeout, setTimeout } from 'node:timers';
import type { Clock, Timer } from '../engine/index.js';

/** A wait that ends on the application's clock or in real time, so that a manual clock cannot hang it. */
export class Countdown {
  /** It never settles once cancelled. */
  readonly over: Promise<void>;
  isOver: boolean = false;
  private readonly onClock: Timer;
  private readonly inRealTime: NodeJS.Timeout;

  constructor(clock: Clock, duration: number, realDuration: number = duration) {
    let resolve: () => void;
    this.over = new Promise((settle) => (resolve = settle));
    const end = (): void => {
      this.isOver = true;
      this.cancel();
      resolve();
    };
    this.onClock = clock.setBackgroundTimer(end, duration);
    this.inRealTime = setTimeout(end, realDuration);
  }

  letProcessExit(): void {
    this.inRealTime.unref();
  }

  cancel(): void {
    this.onClock.cancel();
    clearTimeout(this.inRealTime);
  }
}
