import { CircuitBreaker, type CircuitState } from './breaker/circuit-breaker.js';
import { Bulkhead } from './bulkhead/bulkhead.js';
import { AppCache } from './cache/app-cache.js';
import { Activity } from './counters.js';
import { describeError } from './errors/describe-error.js';
import type { Engine } from './engine.js';
import type { Group } from './group.js';
import { Lane } from './lane.js';
import { Partitions } from './partition/partitions.js';
import { RateLimiter } from './rate-limit/rate-limiter.js';
import type { ForcedState, Plan } from './settings.js';
import { DEFAULT_WINDOW, Statistics } from './stats/statistics.js';
import { ThrottledLog } from './throttled-log.js';

/** Enough for a circuit to open, try again and close, twice. */
const STATE_LINES_PER_PERIOD = 6;

/** One protected operation: its current plan, and the state that outlives its calls. */
export class Command {
  readonly key: string;
  readonly stats = new Statistics();
  readonly log: ThrottledLog;
  readonly lane: Lane;
  readonly rateLimiter = new RateLimiter();
  readonly cache: AppCache;
  partitions: Partitions<Lane> | undefined = undefined;
  forced: ForcedState | undefined = undefined;
  runningFallbacks: number = 0;
  private warnings: Set<string> | undefined = undefined;

  constructor(
    readonly engine: Engine,
    readonly group: Group,
    public plan: Plan,
  ) {
    this.key = plan.options.key;
    this.log = new ThrottledLog(engine.log);
    this.lane = new Lane(group.bulkhead);
    this.cache = new AppCache(engine.clock);
  }

  get state(): CircuitState {
    return this.stateOf(this.lane);
  }

  /** The circuit of the calls that are in no partition. Absent while it is turned off. */
  get breaker(): CircuitBreaker | undefined {
    return this.lane.breaker;
  }

  get queued(): number {
    let queued = 0;
    for (const lane of this.lanes()) queued += lane.waiting.size;
    return queued;
  }

  stateOf(lane: Lane): CircuitState {
    return this.forced ?? lane.breaker?.stateAt(this.engine.clock.now()) ?? 'closed';
  }

  *lanes(): Iterable<Lane> {
    yield this.lane;
    yield* this.partitions?.values() ?? [];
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
    for (const lane of this.lanes()) this.configureLane(lane);

    const reason = forced ? 'forced' : wasForced ? 'the force ended' : 'reconfigured';
    if (this.state !== before) this.announce(before, this.state, reason, false);
    if (forced === 'open')
      for (const lane of this.lanes()) lane.shortCircuitWaiting(this.engine.clock.now());
  }

  reset(): void {
    for (const lane of this.lanes()) lane.breaker?.close('reset');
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

  private createPartitions(): Partitions<Lane> {
    return new Partitions(
      () => this.configureLane(new Lane(new Bulkhead(this.group.limits))),
      (lane) => (lane.breaker?.stateAt(this.engine.clock.now()) ?? 'closed') === 'closed',
    );
  }

  private configureLane(lane: Lane): Lane {
    const settings = this.plan.options.circuitBreaker;
    if (lane !== this.lane) lane.bulkhead.configure(this.group.limits);
    if (settings === false) {
      lane.breaker = undefined;
      return lane;
    }
    if (lane.breaker === undefined) {
      const breaker: CircuitBreaker = new CircuitBreaker(settings, (from, to, reason) => {
        if (lane.breaker === breaker) this.onCircuitChange(lane, from, to, reason);
      });
      lane.breaker = breaker;
    }
    lane.breaker.configure(settings, this.engine.clock.now());
    lane.breaker.mayOpen = this.forced !== 'closed';
    return lane;
  }

  private onCircuitChange(lane: Lane, from: CircuitState, to: CircuitState, reason: string): void {
    if (this.forced !== undefined) return;
    const { circuitBreaker } = this.plan.options;
    const observeOnly = circuitBreaker !== false && circuitBreaker.observeOnly;
    this.announce(from, to, observeOnly ? `${reason}; observing only` : reason, lane !== this.lane);
    if (to === 'open' && !observeOnly) lane.shortCircuitWaiting(this.engine.clock.now());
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
