import { CircuitBreaker, type CircuitState } from './breaker/circuit-breaker.js';
import { Bulkhead } from './bulkhead/bulkhead.js';
import { AppCache } from './cache/app-cache.js';
import type { Execution } from './call/execution.js';
import { Activity } from './counters.js';
import { describeError } from './errors/describe-error.js';
import type { Engine } from './engine.js';
import type { Group } from './group.js';
import { Partition } from './partition/partition.js';
import { Partitions } from './partition/partitions.js';
import { RateLimiter } from './rate-limit/rate-limiter.js';
import type { ForcedState, KeyFunction, Plan } from './settings.js';
import { DEFAULT_WINDOW, Statistics } from './stats/statistics.js';
import { ThrottledLog } from './throttled-log.js';

/** Enough for a circuit to open, try again and close, twice. */
const STATE_LINES_PER_PERIOD = 6;

/** One protected operation: its current plan, and the state that outlives its calls. */
export class Command {
  readonly key: string;
  readonly stats = new Statistics();
  readonly log: ThrottledLog;
  /** For calls that `partitionBy` puts nowhere else. */
  readonly defaultPartition: Partition;
  readonly rateLimiter = new RateLimiter();
  readonly cache: AppCache;
  partitions: Partitions | undefined = undefined;
  forced: ForcedState | undefined = undefined;
  runningFallbacks: number = 0;
  private warnings: Set<string> | undefined = undefined;

  constructor(
    readonly engine: Engine,
    readonly group: Group,
    public plan: Plan,
    /** It only carries shared work for other commands, so its calls are not counted. */
    readonly isInternal: boolean = false,
  ) {
    this.key = plan.options.key;
    this.log = new ThrottledLog(engine.log);
    this.defaultPartition = new Partition(group.bulkhead);
    this.cache = new AppCache(engine.clock);
  }

  get state(): CircuitState {
    return this.stateOf(this.defaultPartition);
  }

  /** The circuit of the calls that are in no partition. Absent while it is turned off. */
  get breaker(): CircuitBreaker | undefined {
    return this.defaultPartition.breaker;
  }

  get queued(): number {
    let queued = 0;
    for (const partition of this.allPartitions()) queued += partition.waiting.size;
    return queued;
  }

  stateOf(partition: Partition): CircuitState {
    return this.forced ?? partition.breaker?.stateAt(this.engine.clock.now()) ?? 'closed';
  }

  private *allPartitions(): Iterable<Partition> {
    yield this.defaultPartition;
    yield* this.partitions?.values() ?? [];
  }

  /** Whether a call that began now would, as far as can be told without it, neither wait nor be refused. */
  get hasRoom(): boolean {
    const { rateLimit, bulkhead } = this.plan.options;
    const now = this.engine.clock.now();
    if (this.state !== 'closed' || (rateLimit && this.rateLimiter.waitAt(now, rateLimit) > 0))
      return false;
    return bulkhead === false || this.defaultPartition.bulkhead.hasRoom(undefined, now);
  }

  /** Without a name, or with every partition busy, the call uses the default one. */
  partitionFor({ plan, operation, args }: Execution): Partition {
    const partitionBy =
      operation.overrides?.partitionBy ?? (plan.options.partitionBy as KeyFunction);
    const name = this.ask('partitionBy', () => String(partitionBy(...args)), undefined);
    return (name === undefined ? undefined : this.partitions?.find(name)) ?? this.defaultPartition;
  }

  /** Keeps all state. Running calls keep the plan that they began with. */
  apply(plan: Plan, forced: ForcedState | undefined): void {
    const { circuitBreaker, partitionBy, cache } = plan.options;
    const before = this.state;
    const wasForced = this.forced;
    this.plan = plan;
    this.forced = forced;
    this.stats.counts.setWindow(
      circuitBreaker ? circuitBreaker.window : DEFAULT_WINDOW,
      this.engine.clock.now(),
    );
    this.cache.configure(cache);
    this.partitions = partitionBy ? (this.partitions ?? this.createPartitions()) : undefined;
    for (const partition of this.allPartitions()) this.configurePartition(partition);

    const reason = forced ? 'forced' : wasForced ? 'the force ended' : 'reconfigured';
    if (this.state !== before) this.announce(before, this.state, reason, false);
    if (forced === 'open')
      for (const partition of this.allPartitions())
        partition.shortCircuitWaiting(this.engine.clock.now());
  }

  reset(): void {
    for (const partition of this.allPartitions()) partition.breaker?.close('reset');
    this.partitions?.reclassify();
  }

  /** Asks the group's budget for one retry, hedge or failover, and counts it. */
  spend(activity: Activity, now: number): boolean {
    const allowed = this.group.budget.trySpend(now);
    this.stats.count(allowed ? activity : Activity.overBudget, now);
    return allowed;
  }

  /** Calls a user's predicate or key function. If it throws, `otherwise` stands in. */
  ask<T>(option: string, question: () => T, otherwise: T): T {
    try {
      return question();
    } catch (error) {
      if (this.log.allows(option, this.engine.clock.now())) {
        this.log.write(option, 'warn', `${this.key}: ${option} threw ${describeError(error)}`);
      }
      return otherwise;
    }
  }

  warnOnce(topic: string, line: () => string): void {
    if (this.warnings?.has(topic)) return;
    (this.warnings ??= new Set()).add(topic);
    this.engine.log.warn(line());
  }

  private createPartitions(): Partitions {
    return new Partitions(this.engine.clock, (name, keeper) =>
      this.configurePartition(new Partition(new Bulkhead(this.group.limits), name, keeper)),
    );
  }

  private configurePartition(partition: Partition): Partition {
    const settings = this.plan.options.circuitBreaker;
    if (partition !== this.defaultPartition) partition.bulkhead.configure(this.group.limits);
    if (settings === false) {
      partition.breaker = undefined;
      return partition;
    }
    if (partition.breaker === undefined) {
      const breaker: CircuitBreaker = new CircuitBreaker(settings, (from, to, reason) => {
        if (partition.breaker === breaker) this.onCircuitChange(partition, from, to, reason);
      });
      partition.breaker = breaker;
    }
    partition.breaker.configure(settings, this.engine.clock.now());
    partition.breaker.mayOpen = this.forced !== 'closed';
    return partition;
  }

  private onCircuitChange(
    partition: Partition,
    from: CircuitState,
    to: CircuitState,
    reason: string,
  ): void {
    if (this.forced !== undefined) return;
    const { circuitBreaker } = this.plan.options;
    const observeOnly = circuitBreaker !== false && circuitBreaker.observeOnly;
    this.announce(
      from,
      to,
      observeOnly ? `${reason}; observing only` : reason,
      partition !== this.defaultPartition,
    );
    if (to === 'open' && !observeOnly) partition.shortCircuitWaiting(this.engine.clock.now());
  }

  private announce(
    from: CircuitState,
    to: CircuitState,
    reason: string,
    partitioned: boolean,
  ): void {
    const { clock, events } = this.engine;
    const change = {
      type: 'state',
      key: this.key,
      from,
      to,
      reason,
      partitioned,
      at: clock.wallTime(),
    } as const;
    this.stats.recordStateChange(change);
    if (this.log.allows('state', clock.now(), STATE_LINES_PER_PERIOD)) {
      const circuit = partitioned ? "a partition's circuit" : 'the circuit';
      this.log.write(
        'state',
        to === 'open' ? 'warn' : 'log',
        `${this.key}: ${circuit} is now ${to} (${reason})`,
      );
    }
    events.emit(change);
  }
}
