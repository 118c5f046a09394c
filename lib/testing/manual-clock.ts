import { AsyncResource } from 'node:async_hooks';
import { setImmediate } from 'node:timers';
import { Clock, type Timer } from '../engine/index.js';
import { parseOrThrow } from '../options/mistakes.js';
import { durationOrZero, type Duration } from '../options/schema-parts.js';

const START = Date.UTC(2030, 0, 1);
// Kept from the start, in case a test runner later fakes the timers.
const realSetImmediate = setImmediate;

interface Pending {
  readonly at: number;
  readonly callback: () => void;
}

/** Two turns: a call that has run out of time gets one of its own to finish with fallbacks. */
function settle(): Promise<void> {
  return new Promise((resolve) => realSetImmediate(() => realSetImmediate(resolve)));
}

/** Time that passes only when a test says so, and chance that repeats. */
export class ManualClock extends Clock {
  private time: number = 0;
  /** The next to fire is last. */
  private readonly timers: Pending[] = [];

  constructor(private seed: number = 1) {
    super();
  }

  get pendingTimers(): number {
    return this.timers.length;
  }

  now(): number {
    return this.time;
  }

  wallTime(): number {
    return START + this.time;
  }

  /** A Weyl sequence through an integer hash: evenly spread, and the same for the same seed. */
  random(): number {
    this.seed = (this.seed + 0x9e3779b9) | 0;
    let bits = Math.imul(this.seed ^ (this.seed >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  }

  setTimer(callback: () => void, delay: number): Timer {
    const timer = { at: this.time + Math.max(0, delay), callback: AsyncResource.bind(callback) };
    this.timers.splice(this.timers.findLastIndex((other) => other.at > timer.at) + 1, 0, timer);
    return {
      cancel: () => {
        const index = this.timers.lastIndexOf(timer);
        if (index >= 0) this.timers.splice(index, 1);
      },
    };
  }

  setBackgroundTimer(callback: () => void, delay: number): Timer {
    return this.setTimer(callback, delay);
  }

  /** Passes time. Timers fire in order, and the promises that each one settles run before the next. */
  async advance(duration: Duration): Promise<void> {
    const end = this.time + parseOrThrow('advance()', durationOrZero, duration);
    await settle();
    while ((this.timers.at(-1)?.at ?? Infinity) <= end) {
      const timer = this.timers.pop()!;
      this.time = Math.max(this.time, timer.at);
      timer.callback();
      await settle();
    }
    this.time = Math.max(this.time, end);
  }

  /** Passes time with no timer firing, as when the event loop is blocked. */
  stall(duration: Duration): void {
    this.time += parseOrThrow('stall()', durationOrZero, duration);
  }

  /** For fake work that takes time on this clock. It rejects if the signal aborts. */
  sleep(duration: Duration, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const abort = (): void => {
        timer.cancel();
        reject(signal!.reason);
      };
      const timer = this.setTimer(
        () => {
          signal?.removeEventListener('abort', abort);
          resolve();
        },
        parseOrThrow('sleep()', durationOrZero, duration),
      );
      signal?.addEventListener('abort', abort, { once: true });
    });
  }
}
