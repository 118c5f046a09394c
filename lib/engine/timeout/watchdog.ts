import { AsyncResource } from 'node:async_hooks';
import type { Clock, Timer } from '../clock.js';
import { LinkedList, type Linked } from '../linked-list.js';

const BEAT = 25;
/** Timers are routinely this late without any stall. */
const JITTER = 5;

export interface Watched extends Linked<Watched> {
  readonly startedAt: number;
  /** The most that a stall may add; it drops to zero once that has happened. */
  stallAllowance: number;
  deadline: number;
  /** Set once the call has outlived a beat. */
  timer: Timer | undefined;
  onDeadline(): void;
}

/**
 * Fires deadlines. Most calls end within one beat and only ever sit in a list; those that outlive
 * it get a timer of their own. A late beat also measures how long the event loop stalled.
 */
export class Watchdog {
  private readonly young = new LinkedList<Watched>();
  private old: number = 0;
  private beat: Timer | undefined = undefined;
  private beatAt: number = Infinity;
  private stallStart: number = 0;
  private stallEnd: number = -Infinity;
  /** Timers made in a caller's context would hand that context to every other call. */
  private readonly neutral = new AsyncResource('ResilienceWatchdog');

  constructor(private readonly clock: Clock) {}

  watch(call: Watched, now: number): void {
    this.young.add(call);
    if (this.beat === undefined) return this.scheduleBeat(Math.min(call.deadline, now + BEAT), now);
    // A beat that is far off its time may never come: a test may have faked the timers.
    if (Math.abs(now - this.beatAt) > BEAT + JITTER) this.hurryBeat(now);
    else if (call.deadline < this.beatAt) this.scheduleBeat(call.deadline, now);
  }

  unwatch(call: Watched): void {
    if (call.timer === undefined) return this.young.remove(call);
    call.timer.cancel();
    call.timer = undefined;
    this.old--;
  }

  /** A plain timer, except that a stalled event loop gives it time back. */
  setDeadline(callback: () => void, limit: number, now: number): Timer {
    let watching = true;
    const cancel = (): void => {
      if (watching) this.unwatch(watched);
      watching = false;
    };
    const watched: Watched = {
      previous: undefined,
      next: undefined,
      timer: undefined,
      startedAt: now,
      stallAllowance: limit,
      deadline: now + limit,
      onDeadline: () => {
        cancel();
        callback();
      },
    };
    this.watch(watched, now);
    return { cancel };
  }

  /** How much of the time since `start` the event loop was last seen blocked. */
  stalledSince(start: number, now: number): number {
    this.noteStall(now);
    return Math.max(0, this.stallEnd - Math.max(this.stallStart, start));
  }

  /** The time since `start`, less what the event loop was last seen blocked for. */
  unstalledSince(start: number, now: number): number {
    const elapsed = now - start;
    return elapsed < BEAT ? elapsed : elapsed - this.stalledSince(start, now);
  }

  /** Without this, the beat stops by itself the first time that it finds no call. */
  stopIfIdle(): void {
    if (this.young.size + this.old > 0) return;
    this.beat?.cancel();
    this.beat = undefined;
  }

  private scheduleBeat(at: number, now: number): void {
    this.beat?.cancel();
    this.beatAt = at;
    this.beat = this.neutral.runInAsyncScope(() =>
      this.clock.setTimer(() => this.onBeat(), at - now),
    );
  }

  private hurryBeat(now: number): void {
    this.noteStall(now);
    this.scheduleBeat(now, now);
  }

  private onBeat(): void {
    const now = this.clock.now();
    this.noteStall(now);
    this.beat = undefined;
    for (let call = this.young.first; call !== undefined; call = this.young.first) {
      this.young.remove(call);
      this.old++;
      if (call.deadline <= now) this.makeUpForStall(call, now);
      this.setTimer(call, now);
    }
    if (this.old > 0) this.scheduleBeat(now + BEAT, now);
  }

  private noteStall(now: number): void {
    if (this.beat === undefined || now - this.beatAt <= JITTER) return;
    if (this.beatAt > this.stallEnd || now < this.stallEnd) this.stallStart = this.beatAt;
    this.stallEnd = now;
  }

  private setTimer(call: Watched, now: number): void {
    call.timer = this.clock.setTimer(() => this.onTimer(call), Math.max(0, call.deadline - now));
  }

  private makeUpForStall(call: Watched, now: number): void {
    const late = now - call.deadline;
    const stalled = this.stalledSince(call.startedAt, now);
    // A long stall that ends just in time leaves a call no better off than one that overshoots.
    if (call.stallAllowance > 0 && (late > JITTER || stalled > call.stallAllowance / 2)) {
      call.deadline = now + Math.min(Math.max(stalled, late), call.stallAllowance);
      call.stallAllowance = 0;
    }
  }

  private onTimer(call: Watched): void {
    const now = this.clock.now();
    this.makeUpForStall(call, now);
    // Node's timers can also fire up to a millisecond early.
    if (call.deadline > now) this.setTimer(call, now);
    else call.onDeadline();
  }
}
