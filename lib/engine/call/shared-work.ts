import { AsyncResource } from 'node:async_hooks';
import { isReadOnce } from '../cache/read-once.js';
import type { InboundRequest } from '../context/inbound-request.js';
import { scopes, type Scope } from '../context/scope.js';
import { SharedScope } from '../context/shared-scope.js';
import { Outcome } from '../counters.js';
import type { Call } from './call.js';
import { Execution } from './execution.js';
import type { WriteGuard } from './write-guard.js';

/**
 * One execution that many calls wait for: equal calls of a cached method, or the calls of a batch.
 * It belongs to none of them. Each stops waiting by itself, and only the last to leave aborts it.
 */
export class SharedWork {
  private readonly calls = new Set<Call>();
  /** Calls whose parents are nearly out of time. */
  private readonly hurried = new Set<Call>();
  private readonly scope: SharedScope;
  private execution: Execution | undefined = undefined;

  /**
   * @param request The request that the work runs in.
   * @param isForOneRequest Only that request's calls can join, so its deadline is passed on.
   * @param onEnd Hears the result before any call does.
   */
  constructor(
    request: InboundRequest | undefined,
    isForOneRequest: boolean,
    private readonly onEnd?: (outcome: Outcome, result: unknown, degraded: boolean) => void,
  ) {
    this.scope = new SharedScope(this.calls, request, isForOneRequest);
  }

  get started(): boolean {
    return this.execution?.started ?? false;
  }

  get attempts(): number {
    return this.execution?.attempts ?? 0;
  }

  get ended(): boolean {
    return this.execution?.ended ?? false;
  }

  get writeGuards(): readonly WriteGuard[] | undefined {
    return this.scope.writeGuards;
  }

  ran(now: number): number {
    return this.execution?.ran(now) ?? NaN;
  }

  /** Whether this code is part of the work, so that joining it would be waiting for itself. */
  encloses(scope: Scope | undefined): boolean {
    return scope?.isWithin(this.scope) ?? false;
  }

  join(call: Call): void {
    call.work = this;
    call.limitWait();
    this.calls.add(call);
    this.execution?.extendTimeout(call.timeout);
    if (call.scope !== undefined) this.scope.offerSlotsOf(call.scope);
  }

  /** Runs what `call` stands for, with these arguments, in the current async context. */
  start(call: Call, args: unknown[]): void {
    // Even with `context: false`, since a nested call's fallback must not be cached unseen.
    scopes.run(this.scope, () => {
      this.execution = new Execution(
        this,
        call,
        args,
        this.scope,
        new AsyncResource('ResilientWork'),
      );
      this.execution.begin(call.command.engine.clock.now())?.run();
    });
  }

  /** No one caller's deadline binds work that others may wait for. */
  callerDeadline(): number {
    return Infinity;
  }

  /** The first call counts a success, and the rest count cache hits. All count an error. */
  onResult(outcome: Outcome, result: unknown, now: number, ran: number): void {
    const { degraded } = this.scope;
    this.onEnd?.(outcome, result, degraded);
    const isForOne = outcome === Outcome.success && isReadOnce(result);
    const later = outcome === Outcome.success ? Outcome.cacheHit : outcome;
    this.takeCalls().forEach((call, index) => {
      if (isForOne && index > 0) return call.runAlone(now);
      if (degraded) call.scope?.markDegraded();
      call.context.runInAsyncScope(() =>
        call.onResult(index === 0 ? outcome : later, result, now, index === 0 ? ran : NaN),
      );
    });
  }

  /** A subscription has no use for an Observable in place of its values. */
  onDiscarded(value: unknown): void {
    this.onEnd?.(Outcome.cancelled, undefined, false);
    for (const call of this.takeCalls()) {
      if (call.operation.isStream) call.runAlone(call.command.engine.clock.now());
      else call.onDiscarded(value);
    }
  }

  abortFor(call: Call, reason: unknown, ranOutOfTime: boolean, now: number): boolean {
    if (!this.isLastToLeave(call) || this.execution === undefined) return false;
    this.onEnd?.(Outcome.cancelled, reason, false);
    return this.execution.abortFor(call, reason, ranOutOfTime, now);
  }

  goOnWithout(call: Call, now: number): void {
    if (this.isLastToLeave(call)) this.execution?.goOnWithout(call, now);
  }

  /** A nested fallback would answer every call, so it waits until all of them are in a hurry. */
  answerNestedEarly(now: number, call: Call): boolean {
    if (this.hurried.add(call).size < this.calls.size) return false;
    return this.execution?.answerNestedEarly(now) ?? false;
  }

  private isLastToLeave(call: Call): boolean {
    this.hurried.delete(call);
    return this.calls.delete(call) && this.calls.size === 0;
  }

  /** A body that ignores its abort keeps this work alive, and must not keep its callers alive too. */
  private takeCalls(): Call[] {
    const calls = [...this.calls];
    this.calls.clear();
    this.hurried.clear();
    return calls;
  }
}
