import type { CircuitBreaker } from '../breaker/circuit-breaker.js';
import type { Bulkhead } from '../bulkhead/bulkhead.js';
import type { Execution } from '../call/execution.js';
import type { Linked, LinkedList } from '../linked-list.js';
import { RecentLatency } from '../stats/recent-latency.js';
import type { Partitions } from './partitions.js';

/** The circuit and bulkhead that a call passes through. A command has one, and `partitionBy` makes more. */
export class Partition implements Linked<Partition> {
  previous: Partition | undefined = undefined;
  next: Partition | undefined = undefined;
  idleIn: LinkedList<Partition> | undefined = undefined;
  /** Executions and bodies that are using it. */
  users: number = 0;
  /** Absent while the circuit is turned off. */
  breaker: CircuitBreaker | undefined = undefined;
  readonly latency = new RecentLatency();
  /** Executions that wait for a slot or for the rate limit. */
  readonly waiting = new Set<Execution>();

  /** @param keeper Absent for a command's default partition, which is never evicted. */
  constructor(
    readonly bulkhead: Bulkhead,
    readonly name: string = '',
    private readonly keeper?: Partitions,
  ) {}

  /** Keeps it from eviction until `release`. */
  retain(): void {
    if (this.keeper !== undefined && this.users++ === 0) this.keeper.unlist(this);
  }

  release(): void {
    if (this.keeper !== undefined && --this.users === 0) this.keeper.list(this);
  }

  shortCircuitWaiting(now: number): void {
    for (const execution of this.waiting) execution.shortCircuit(now);
  }
}
