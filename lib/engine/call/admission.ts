import { BulkheadFullError, RateLimitedError, type ResilienceError } from '../../errors.js';
import type { Slot, Waiter } from '../bulkhead/bulkhead.js';
import type { Timer } from '../clock.js';
import type { Scope } from '../context/scope.js';
import { Activity } from '../counters.js';
import { withoutStack } from '../errors/without-stack.js';
import type { PriorityName } from '../priority.js';
import type { RateLimitSettings } from '../settings.js';
import type { Execution } from './execution.js';

/** The way of one attempt through the rate limit and the bulkhead, when it may have to wait. */
export class Admission implements Waiter {
  previous: Waiter | undefined = undefined;
  next: Waiter | undefined = undefined;
  lender: Slot | undefined = undefined;
  readonly priority: PriorityName | undefined;
  private waitsFor: 'token' | 'slot' | undefined = undefined;
  /** NaN while it holds no token of the rate limit. */
  private tokenTakenAt: number = NaN;
  private timer: Timer | undefined = undefined;

  constructor(private readonly execution: Execution) {
    this.priority = execution.scope?.priority;
  }

  /** Whether an attempt could start now, without waiting. */
  static isOpen({ command, plan, partition, scope }: Execution, now: number): boolean {
    const { rateLimit, bulkhead } = plan.options;
    if (rateLimit !== false && command.rateLimiter.waitAt(now, rateLimit) > 0) return false;
    return bulkhead === false || partition.bulkhead.hasRoom(scope?.slotIn(partition.bulkhead), now);
  }

  get isQueued(): boolean {
    return this.waitsFor === 'slot';
  }

  begin(now: number): void {
    const { rateLimit } = this.execution.plan.options;
    if (rateLimit === false) this.seekSlot(now);
    else this.seekToken(rateLimit, now);
  }

  /** A caller has joined the shared work that this is part of, and may have a slot to lend. */
  borrowFrom(scope: Scope): void {
    const { bulkhead } = this.execution.partition;
    const lender = scope.slotIn(bulkhead);
    if (lender?.isBetterLenderThan(this.lender)) bulkhead.lend(lender, this);
  }

  /** The error that says what it is waiting for. */
  refusal(): ResilienceError {
    const { key } = this.execution.command;
    return withoutStack(() =>
      this.waitsFor === 'token' ? new RateLimitedError(key, 0) : new BulkheadFullError(key),
    );
  }

  /** Leaves the queue, and gives back its token. */
  withdraw(now: number): void {
    const { partition, command } = this.execution;
    if (this.isQueued) partition.bulkhead.dequeue(this);
    this.stopWaiting();
    if (!Number.isNaN(this.tokenTakenAt)) command.rateLimiter.refund(now - this.tokenTakenAt);
  }

  grant(slot: Slot): void {
    const { execution } = this;
    const now = execution.command.engine.clock.now();
    this.stopWaiting();
    if (this.timeToSpare(now) > 0)
      return execution.context.runInAsyncScope(() => execution.onAdmitted(slot, now));
    slot.bulkhead.release(slot);
    this.refuse();
  }

  evict(): void {
    this.stopWaiting();
    this.refuse();
  }

  private seekToken(settings: RateLimitSettings, now: number): void {
    const { execution } = this;
    const { rateLimiter, stats, engine, key } = execution.command;
    const wait = rateLimiter.waitAt(now, settings);
    if (wait === 0) {
      rateLimiter.take();
      return this.onToken(now);
    }
    if (wait > settings.maxWait || wait >= this.timeToSpare(now)) {
      stats.count(Activity.rateLimited, now);
      return execution.onRefused(
        withoutStack(() => new RateLimitedError(key, wait)),
        now,
      );
    }
    const onToken = (): void => {
      this.stopWaiting();
      execution.context.runInAsyncScope(() => this.onToken(engine.clock.now()));
    };
    this.waitFor('token', rateLimiter.wait(engine.clock, onToken));
  }

  private onToken(now: number): void {
    this.tokenTakenAt = now;
    this.seekSlot(now);
  }

  private seekSlot(now: number): void {
    const { execution } = this;
    const { plan, partition, scope, command, timeout } = execution;
    const settings = plan.options.bulkhead;
    if (settings === false) return execution.onAdmitted(undefined, now);
    const { bulkhead } = partition;
    this.lender = scope?.slotIn(bulkhead);
    if (bulkhead.hasRoom(this.lender, now))
      return execution.onAdmitted(bulkhead.take(this.lender), now);

    const maxWait = plan.maxWaitFollowsTimeout ? timeout / 2 : settings.maxWait;
    const limit = Math.min(maxWait, this.timeToSpare(now));
    if (limit <= 0) return this.refuse();
    const { clock, watchdog } = command.engine;
    // First, since joining the queue may evict another call and run its fallback.
    this.waitFor(
      'slot',
      limit < Infinity ? watchdog.setDeadline(() => this.refuse(), limit, now) : undefined,
    );
    if (!bulkhead.enqueue(this)) return this.evict();
    scope?.noteQueued(this);
    bulkhead.openIfSilent(clock, limit);
  }

  /** How long the execution can wait and still finish in time. */
  private timeToSpare(now: number): number {
    return this.execution.deadline - now - this.execution.partition.latency.worthStarting;
  }

  private waitFor(what: 'token' | 'slot', timer: Timer | undefined): void {
    this.waitsFor = what;
    this.timer = timer;
    this.execution.partition.waiting.add(this.execution);
  }

  private stopWaiting(): void {
    this.waitsFor = undefined;
    this.timer?.cancel();
    this.execution.partition.waiting.delete(this.execution);
  }

  private refuse(): void {
    this.execution.onRefused(this.refusal(), this.execution.command.engine.clock.now());
  }
}
