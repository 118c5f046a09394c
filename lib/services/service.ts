import {
  Budget,
  errorClassOf,
  ThrottledLog,
  type Clock,
  type Engine,
  type Watchdog,
} from '../engine/index.js';
import { Balancer } from './balancer.js';
import type { InstanceSource } from './instance-source.js';
import type { InstanceStatus } from './instance-status.js';
import { namedOrigin, urlOf, type Address, type Instance } from './instance.js';
import { Refresher, type RefreshListener } from './refresher.js';
import type { ServiceSettings } from './service-schema.js';

const EJECTION_LINES_PER_PERIOD = 5;

export interface ServiceStatus {
  readonly name: string;
  readonly instances: InstanceStatus[];
}

/** A service that this application calls by name. */
export class Service implements RefreshListener {
  readonly clock: Clock;
  readonly watchdog: Watchdog;
  readonly balancer = new Balancer();
  /** For failovers outside any protected call, which have no group to charge. */
  readonly budget = new Budget();
  /** Absent when the instances are fixed. */
  readonly refresher: Refresher | undefined = undefined;
  private readonly log: ThrottledLog;

  constructor(
    readonly name: string,
    readonly settings: ServiceSettings,
    source: InstanceSource | Address[],
    { clock, watchdog, log }: Engine,
  ) {
    this.clock = clock;
    this.watchdog = watchdog;
    this.log = new ThrottledLog(log);
    if (Array.isArray(source)) {
      this.onFound(source);
    } else {
      const interval = settings.refreshInterval ?? source.refreshInterval;
      this.refresher = new Refresher(source, interval, clock, this);
    }
  }

  hasInstanceAt(origin: string): boolean {
    return this.balancer.instances.some(
      ({ address }) => address.origin === origin || namedOrigin(address) === origin,
    );
  }

  recordFailure(instance: Instance, ejectionsWhenSent: number, now: number): void {
    const ejection = instance.recordFailure(ejectionsWhenSent, now);
    if (ejection === 0) return;
    // The instance may have been replaced by one that is not yet on the list.
    void this.refresher?.hurry();
    if (!this.log.allows('ejection', now, EJECTION_LINES_PER_PERIOD)) return;
    const line = `${this.name}: ${urlOf(instance.address)} keeps failing and is ejected for ${ejection / 1000} s`;
    this.log.write('ejection', 'warn', line);
  }

  status(): ServiceStatus {
    const now = this.clock.now();
    const instances = this.balancer.instances.map((instance) => instance.status(now));
    return { name: this.name, instances };
  }

  onFound(addresses: Address[]): void {
    this.balancer.update(addresses);
  }

  onLookupFailed(error: unknown): void {
    if (!this.log.allows('lookup', this.clock.now())) return;
    const cause = error instanceof Error ? error.message : errorClassOf(error);
    const line = `${this.name}: the lookup failed (${cause}); instances kept: ${this.balancer.instances.length}`;
    this.log.write('lookup', 'warn', line);
  }
}
