import { Outcome } from '../counters.js';
import type { Caller } from '../context/inbound-request.js';
import type { NestedCall } from '../context/interruption.js';
import type { RunningAttempt, Scope } from '../context/scope.js';
import { cancelOnAbort, stopListening } from './signal-listener.js';

/** These say nothing about the health of the call around them. */
const UNCOUNTED = [Outcome.shortCircuited, Outcome.rejected, Outcome.cancelled];

/** A call's links to what may cut it short: the call around it, the remote caller, a signal. */
export class Ties {
  private constructor(
    private readonly call: NestedCall,
    readonly parent: RunningAttempt | undefined,
    readonly caller: Caller | undefined,
    readonly signal: AbortSignal | undefined,
  ) {}

  static of(
    call: NestedCall,
    scope: Scope | undefined,
    signal: AbortSignal | undefined,
  ): Ties | undefined {
    // Once a body has been told of its abort, what it starts is compensation and runs freely.
    const parent = scope?.attempt?.interruption.state === 'delivered' ? undefined : scope?.attempt;
    const caller = scope?.caller;
    const tied = parent !== undefined || caller !== undefined || signal !== undefined;
    return tied ? new Ties(call, parent, caller, signal) : undefined;
  }

  get deadline(): number {
    return Math.min(this.parent?.deadline ?? Infinity, this.caller?.deadline ?? Infinity);
  }

  get callerIsWaiting(): boolean {
    return this.caller !== undefined && this.caller.deadline < Infinity;
  }

  bind(): void {
    const { call, signal } = this;
    this.parent?.interruption.adopt(call);
    this.caller?.calls.add(call);
    if (signal !== undefined) cancelOnAbort(signal, call);
  }

  unbind(): void {
    this.parent?.interruption.disown(this.call);
    this.caller?.calls.delete(this.call);
    if (this.signal !== undefined) stopListening(this.signal, this.call);
  }

  /** The call is about to throw into its parent's body. */
  passUp(error: unknown, outcome: Outcome): void {
    const interruption = this.parent?.interruption;
    interruption?.deliver();
    if (outcome === Outcome.ignored) interruption?.label(error, 'ignored');
    if (UNCOUNTED.includes(outcome)) interruption?.label(error, 'refusal');
  }
}
