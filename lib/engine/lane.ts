import type { CircuitBreaker } from './breaker/circuit-breaker.js';
import type { Bulkhead } from './bulkhead/bulkhead.js';
import { Pace } from './timeout/pace.js';

export interface WaitingCall {
  shortCircuit(now: number): void;
}

/** The circuit and bulkhead that a call passes through: the command's own, or a partition's. */
export class Lane {
  /** Absent while the circuit is turned off. */
  breaker: CircuitBreaker | undefined = undefined;
  readonly pace = new Pace();
  /** Calls waiting for a slot or for the rate limit. */
  readonly waiting = new Set<WaitingCall>();

  constructor(readonly bulkhead: Bulkhead) {}

  shortCircuitWaiting(now: number): void {
    for (const call of this.waiting) call.shortCircuit(now);
  }
}
