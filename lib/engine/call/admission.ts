import { BulkheadFullError, RateLimitedError, type ResilienceError } from '../../errors.js';
import type { Slot, Waiter } from '../bulkhead/bulkhead.js';
import type { Call } from './call.js';
import type { Timer } from '../clock.js';
import type { Borrower, Scope } from '../context/scope.js';
import { Activity } from '../counters.js';
import type { Lane, WaitingCall } from '../lane.js';
import type { BulkheadSettings, RateLimitSettings } from '../settings.js';
import { withoutStack } from '../errors/without-stack.js';

export interface Applicant extends Call, WaitingCall {
  readonly lane: Lane;
  /** Called in the caller's context. */
  onAdmitted(slot: Slot | undefined, now: number): void;
  onRefused(error: ResilienceError, now: number): void;
}

/** The way of one attempt through the rate limit and the bulkhead, when it may have to wait. */
export class Admission implements Waiter, Borrower {
  previous: Waiter | undefined = undefined;
  next: Waiter | undefined = undefined;
  lender: Slot | undefined = undefined;
  private waitsFor: 'rate limit' | 'slot' | undefined = undefined;
  private holdsToken: boolean = false;
  private timer: Timer | undefined = undefined;

  constructor(private readonly call: Applicant) {}

  /** Whether an attempt could start now, without waiting. */
  static isOpen({ command, plan, lane, scope }: Applicant, now: number): boolean {
    const { rateLimit, bulkhead } = plan.options;
    if (rateLimit !== false && command.rateLimiter.waitAt(now, rateLimit) > 0) return false;
    return bulkhead === false || lane.bulkhead.hasRoom(scope?.slotIn(lane.bulkhead));
  }

  get isQueued(): boolean {
    return this.waitsFor === 'slot';
  }

  borrowFrom(scope: Scope): void {
    const { bulkhead } = this.call.lane;
    const lender = scope.slotIn(bulkhead);
    if (lender?.isBetterLenderThan(this.lender)) bulkhead.lend(lender, this);
  }

  begin(now: number): void {
    const { rateLimit } = this.call.plan.options;
    if (rateLimit === false) this.seekSlot(now);
    else this.seekToken(rateLimit, now);
  }

  /** Gives up without telling the call. Returns the refusal that describes where it stood. */
  withdraw(): ResilienceError {
    const error = this.waitsFor === 'rate limit' ? this.rateLimited(0) : this.bulkheadFull();
    if (this.isQueued) this.call.lane.bulkhead.dequeue(this);
    this.stopWaiting();
    this.refundToken();
    return error;
  }

  grant(slot: Slot): void {
    const { call } = this;
    const now = call.command.engine.clock.now();
    this.stopWaiting();
    if (this.slack(now) > 0) return call.inCallersContext(() => call.onAdmitted(slot, now));
    slot.bulkhead.release(slot);
    this.refuse(this.bulkheadFull(), now);
  }

  private seekToken(settings: RateLimitSettings, now: number): void {
    const { command } = this.call;
    const wait = command.rateLimiter.waitAt(now, settings);
    if (wait > 0 && (wait > settings.maxWait || wait >= this.slack(now))) {
      command.stats.count(Activity.rateLimited, now);
      return this.refuse(this.rateLimited(wait), now);
    }
    command.rateLimiter.take();
    this.holdsToken = true;
    if (wait === 0) return this.seekSlot(now);
    const { clock } = command.engine;
    const proceed = (): void => {
      this.stopWaiting();
      this.call.inCallersContext(() => this.seekSlot(clock.now()));
    };
    this.waitFor('rate limit', clock.setTimer(proceed, wait));
  }

  private seekSlot(now: number): void {
    const { call } = this;
    const settings = call.plan.options.bulkhead;
    if (settings === false) return call.onAdmitted(undefined, now);
    const { bulkhead } = call.lane;
    this.lender = call.scope?.slotIn(bulkhead);
    if (bulkhead.hasRoom(this.lender)) return call.onAdmitted(bulkhead.take(this.lender), now);

    const patience = Math.min(this.maxWait(settings), this.slack(now));
    if (patience <= 0 || !bulkhead.enqueue(this)) return this.refuse(this.bulkheadFull(), now);
    const { clock, watchdog } = call.command.engine;
    call.scope?.noteQueued(this);
    bulkhead.openIfSilent(clock, patience);
    const giveUp = (): void => call.onRefused(this.withdraw(), clock.now());
    this.waitFor(
      'slot',
      patience < Infinity ? watchdog.setDeadline(giveUp, patience, now) : undefined,
    );
  }

  private maxWait(settings: BulkheadSettings): number {
    return this.call.plan.maxWaitFollowsTimeout ? this.call.timeout / 2 : settings.maxWait;
  }

  /** How long the call can wait and still finish in time. */
  private slack(now: number): number {
    return this.call.finalDeadline - now - this.call.lane.pace.worthStarting;
  }

  private waitFor(what: 'rate limit' | 'slot', timer: Timer | undefined): void {
    const { lane } = this.call;
    this.waitsFor = what;
    lane.waiting.add(this.call);
    this.timer = timer;
  }

  private stopWaiting(): void {
    this.waitsFor = undefined;
    this.call.lane.waiting.delete(this.call);
    this.timer?.cancel();
  }

  private refundToken(): void {
    if (this.holdsToken) this.call.command.rateLimiter.refund();
    this.holdsToken = false;
  }

  private refuse(error: ResilienceError, now: number): void {
    this.refundToken();
    this.call.onRefused(error, now);
  }

  private bulkheadFull(): BulkheadFullError {
    return withoutStack(() => new BulkheadFullError(this.call.command.key));
  }

  private rateLimited(retryAfter: number): RateLimitedError {
    return withoutStack(() => new RateLimitedError(this.call.command.key, retryAfter));
  }
}
