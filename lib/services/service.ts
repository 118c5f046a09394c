import {
  Budget,
  errorClassOf,
  ThrottledLog,
  type Clock,
  type Engine,
  type Watchdog,
} from '../engine/index.js';
import type { Delivery } from './balanced-request.js';
import { Balancer, type Send } from './balancer.js';
import type { InstanceSource } from './instance-source.js';
import type { InstanceStatus } from './instance-status.js';
import { namedOrigin, type Address, type Instance } from './instance.js';
import { Refresher, type RefreshListener } from './refresher.js';
import type { ServiceSettings } from './service-schema.js';

const EJECTION_LINES_PER_PERIOD = 5;
/** A draining instance is avoided for as long as it says that it will serve, within these limits. */
const LONGEST_DRAIN = 60_000;
const DRAIN_MARGIN = 1000;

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
      this.balancer.update(source, clock.now());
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

  /** Tells the balancer what came of a request. `timedOut` is for one that was withdrawn. */
  record(send: Send, delivery: Delivery, timedOut: boolean, now: number): void {
    const { balancer } = this;
    const { instance, latencies, sentAt } = send;
    const { ending, draining } = delivery;
    balancer.end(send, now);
    if (draining !== undefined) this.onDraining(instance, Number(draining) || 0, now);
    if (delivery.shed) return balancer.hold(send, now);
    if (ending === 'withdrawn' && !timedOut) return void latencies.addIfSlow(instance, sentAt, now);

    const replied = typeof ending === 'number';
    if (replied && ending < 500 && ending !== 429) return balancer.recordAnswer(send, ending, now);
    const cause = timedOut ? 'TIMEOUT' : replied ? String(ending) : (delivery.cause ?? 'NO_REPLY');
    if (balancer.recordFailure(send, cause, replied, now)) this.onEjected(instance, now);
  }

  status(): ServiceStatus {
    const now = this.clock.now();
    const instances = this.balancer.instances.map((instance) => instance.status(now));
    return { name: this.name, instances };
  }

  onFound(addresses: Address[]): void {
    this.balancer.update(addresses, this.clock.now());
    if (addresses.length > 0 || !this.log.allows('empty', this.clock.now())) return;
    const where =
      this.settings.dns === undefined ? 'in the registry' : `for ${this.settings.dns} in DNS`;
    const line = `${this.name}: the lookup found no instance ${where}, so calls to it will fail`;
    this.log.write('empty', 'warn', line);
  }

  onLookupFailed(error: unknown): void {
    if (!this.log.allows('lookup', this.clock.now())) return;
    const cause = error instanceof Error ? error.message : errorClassOf(error);
    const line = `${this.name}: the lookup failed (${cause}); instances kept: ${this.balancer.instances.length}`;
    this.log.write('lookup', 'warn', line);
  }

  /** @param servesFor The milliseconds for which the instance says that it will still serve. */
  private onDraining(instance: Instance, servesFor: number, now: number): void {
    instance.drainUntil(now + Math.min(Math.max(servesFor, 0), LONGEST_DRAIN) + DRAIN_MARGIN);
  }

  private onEjected(instance: Instance, now: number): void {
    // The instance may have been replaced by one that is not yet on the list.
    void this.refresher?.hurry();
    if (!this.log.allows('ejection', now, EJECTION_LINES_PER_PERIOD)) return;
    const { url, ejectedFor, ejectionReason, lastFailure } = instance.status(now);
    const why =
      ejectionReason === 'error-rate' ? 'fails more often than its peers' : 'keeps failing';
    const line = `${this.name}: ${url} ${why} and is ejected for ${Math.round(ejectedFor / 1000)} s (last failure: ${lastFailure})`;
    this.log.write('ejection', 'warn', line);
  }
}
