/** Node runs a longer timer at once. */
export const LONGEST_TIMER = 2 ** 31 - 1;

export interface Timer {
  cancel(): void;
}

/** The one source of time and chance, so that tests can replace both. */
export abstract class Clock {
  /** Milliseconds on a scale that never jumps. */
  abstract now(): number;
  /** Milliseconds since 1970, for display only. */
  abstract wallTime(): number;
  /** A number from 0 up to, but not including, 1. */
  abstract random(): number;
  /** A timer that someone is waiting for: it keeps the process alive. */
  abstract setTimer(callback: () => void, delay: number): Timer;
  /** A timer for housekeeping: it lets the process exit. */
  abstract setBackgroundTimer(callback: () => void, delay: number): Timer;
}

export class SystemClock extends Clock {
  private source: { now(): number } = performance;
  private sourceTimer: unknown = setTimeout;

  /** The `performance` global is a slow getter, so it is read again only when fake timers come or go. */
  now(): number {
    if (setTimeout !== this.sourceTimer) {
      this.source = performance;
      this.sourceTimer = setTimeout;
    }
    return this.source.now();
  }

  wallTime(): number {
    return Date.now();
  }

  random(): number {
    return Math.random();
  }

  setTimer(callback: () => void, delay: number): Timer {
    return cancellable(setTimeout(callback, Math.ceil(delay)));
  }

  setBackgroundTimer(callback: () => void, delay: number): Timer {
    return cancellable(setTimeout(callback, Math.ceil(delay)).unref());
  }
}

function cancellable(timeout: NodeJS.Timeout): Timer {
  return { cancel: () => clearTimeout(timeout) };
}
