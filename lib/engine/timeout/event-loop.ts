import { setImmediate } from 'node:timers';
import type { Clock } from '../clock.js';

// Kept from the start, in case a test runner later fakes the timers.
const realSetImmediate = setImmediate;

const CHECK_EVERY = 32;
/** The loop must turn after this many milliseconds or this many calls, whichever comes first. */
const LONGEST_TURN = 5;
const MOST_CALLS = 1024;

/**
 * Notices when calls keep ending while the event loop does not turn, as in a loop over refusals or
 * cache hits. No timer or socket would be heard again, so the next answers then wait for a turn.
 */
export class EventLoop {
  private calls: number = 0;
  /** When it began to wait for a turn, or NaN if it is not waiting. */
  private waitingSince: number = NaN;
  private isAwaitingTurn: boolean = false;
  private starved: boolean = false;
  private readonly held: (() => void)[] = [];

  /** Call it once for each answer. */
  isStarved(clock: Clock): boolean {
    if (++this.calls % CHECK_EVERY === 0) this.check(clock.now());
    return this.starved;
  }

  afterTurn(answer: () => void): void {
    this.held.push(answer);
    this.awaitTurn();
  }

  private check(now: number): void {
    if (!Number.isNaN(this.waitingSince)) {
      this.starved = now - this.waitingSince >= LONGEST_TURN || this.calls >= MOST_CALLS;
      return;
    }
    this.waitingSince = now;
    this.calls = 0;
    this.awaitTurn();
  }

  private awaitTurn(): void {
    if (!this.isAwaitingTurn) realSetImmediate(() => this.onTurn());
    this.isAwaitingTurn = true;
  }

  private onTurn(): void {
    this.waitingSince = NaN;
    this.starved = this.isAwaitingTurn = false;
    for (const answer of this.held.splice(0)) answer();
  }
}
