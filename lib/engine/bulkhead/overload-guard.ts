import { QueueDetector } from './queue-detector.js';
import type { Slot } from './slot.js';
import { MIN_LIMIT, TargetLimit } from './target-limit.js';

/** It takes this many timeouts in a queue to lower the limit. One may be chance. */
const MIN_TIMEOUTS = 3;
/** How far successes may run ahead of timeouts in the score, and how far behind before giving up. */
const MAX_SCORE = 20;
const MIN_SCORE = -5;
/** A limit that reaches this score has shown that it helps. */
const GOOD_SCORE = 5;

// The rest are multiples of the timeout.
/** The latency that a lowered limit aims for. It leaves a call time to wait for its slot too. */
const TARGET_LATENCY = 0.3;
/** A dependency that needs this long under a lowered limit is slow by itself. */
const TOO_SLOW = 0.8;
/** The longest that a backlog is believed in while it shows no progress. */
const MAX_SILENT_BACKLOG = 8;
/** The time for a first call to get through once a backlog is gone. */
const BACKLOG_GRACE = 2;
/** A lowered limit that has held no call back for this long is lifted. */
const LIFT_AFTER = 3;

/** Calls that are bound to time out, since too many were let in. */
interface Backlog {
  /** The order of the slot whose timeout revealed it, and that call's timeout. */
  readonly order: number;
  readonly timeout: number;
  readonly foundAt: number;
  readonly size: number;
  timePerCall: number;
}

const NO_BACKLOG: Backlog = { order: 0, timeout: 0, foundAt: -Infinity, size: 0, timePerCall: 0 };

/** A call that begins before then stands behind the backlog. */
function clearsAt({ foundAt, size, timePerCall, timeout }: Backlog): number {
  return foundAt + Math.min(size * timePerCall, timeout * MAX_SILENT_BACKLOG);
}

interface Draining {
  readonly name: 'draining';
  /** If no call from behind the backlog has succeeded by then, the dependency itself is at fault. */
  expiresAt: number;
}

interface Limiting {
  readonly name: 'limiting';
  readonly limit: TargetLimit;
  /** Successes less timeouts: whether the lower limit helps. */
  score: number;
  hasHelped: boolean;
  /** Put off by each call that finds the limit full. */
  expiresAt: number;
}

/**
 * Keeps our own queueing from opening a circuit. It sets no limit until calls time out because of
 * their own number. Then:
 *
 * 1. Draining: almost nothing more is let in until the backlog has cleared.
 * 2. Limiting: the dependency is kept busy, with a queue short enough for the timeout.
 * 3. The limit is lifted when it no longer holds calls back, or when they time out all the same.
 */
export class OverloadGuard {
  limit: number = Infinity;
  private readonly detector = new QueueDetector();
  private state: Draining | Limiting | undefined = undefined;
  private backlog: Backlog = NO_BACKLOG;

  /** A call found no room. */
  recordFull(now: number): void {
    const state = this.stateAt(now);
    if (state?.name === 'limiting') state.expiresAt = now + this.backlog.timeout * LIFT_AFTER;
  }

  recordSuccess(startedAt: number, now: number, slot: Slot, timeout: number): void {
    this.detector.recordSuccess(startedAt, now, slot, timeout);
    const state = this.stateAt(now);
    if (state === undefined) return;
    const { backlog } = this;
    if (slot.order < backlog.order) return;
    // A call from within the backlog has made it, so the queue moves faster than it seemed.
    const wasWithin = startedAt < backlog.foundAt;
    if (wasWithin) backlog.timePerCall = Math.min(backlog.timePerCall, this.detector.timePerCall);
    if (wasWithin || state.name === 'draining') {
      const limit = new TargetLimit(backlog.timeout * TARGET_LATENCY, backlog.timePerCall);
      const expiresAt = now + backlog.timeout * LIFT_AFTER;
      this.enter({ name: 'limiting', limit, score: 0, hasHelped: false, expiresAt });
    } else {
      state.score = Math.min(MAX_SCORE, state.score + 1);
      if (state.score >= GOOD_SCORE) state.hasHelped = true;
      state.limit.recordSuccess(now - startedAt, slot.load);
      this.limit = state.limit.value;
      if (state.limit.isAlwaysSlowerThan(this.backlog.timeout * TOO_SLOW)) this.giveUp();
    }
  }

  /** Returns true if the timeout came of the calls' own number. */
  recordTimeout(startedAt: number, now: number, slot: Slot, timeout: number): boolean {
    const state = this.stateAt(now);
    if (state?.name === 'draining' || startedAt < clearsAt(this.backlog)) return true;
    if (state === undefined) {
      const { detector } = this;
      if (!detector.recordTimeout(startedAt, slot, timeout)) return false;
      if (detector.explained >= MIN_TIMEOUTS) this.drain(now, slot, timeout, detector.timePerCall);
      return true;
    }
    // A call that lost time in the bulkhead's queue says less about the dependency.
    state.score -= Math.min(1, (now - startedAt) / timeout);
    if (state.score > MIN_SCORE) return false;
    // A limit that once helped is now too high: a full load takes a whole timeout or more.
    if (state.hasHelped) this.drain(now, slot, timeout, timeout / this.limit);
    else this.giveUp();
    return state.hasHelped;
  }

  /** A backlog that is still being served gets more time. If that was all, nothing needs a limit. */
  recordLateSuccess(startedAt: number, now: number, wasLast: boolean): void {
    const { state } = this;
    if (state?.name !== 'draining' || startedAt > this.backlog.foundAt) return;
    if (wasLast) this.enter(undefined);
    else state.expiresAt = Math.max(state.expiresAt, now + this.backlog.timeout * BACKLOG_GRACE);
  }

  private drain(now: number, slot: Slot, timeout: number, timePerCall: number): void {
    const size = slot.bulkhead.inTime;
    this.backlog = { order: slot.order, timeout, foundAt: now, size, timePerCall };
    this.enter({ name: 'draining', expiresAt: clearsAt(this.backlog) + timeout * BACKLOG_GRACE });
  }

  private stateAt(now: number): Draining | Limiting | undefined {
    const { state } = this;
    if (state === undefined || now <= state.expiresAt) return state;
    if (state.name === 'draining') this.giveUp();
    else this.lift();
    return undefined;
  }

  /** Load was not the cause, so timeouts are the dependency's fault again. */
  private giveUp(): void {
    this.detector.reset();
    this.lift();
  }

  private lift(): void {
    this.backlog = NO_BACKLOG;
    this.enter(undefined);
  }

  private enter(state: Draining | Limiting | undefined): void {
    this.state = state;
    if (state === undefined) this.limit = Infinity;
    else this.limit = state.name === 'draining' ? MIN_LIMIT : state.limit.value;
  }
}
