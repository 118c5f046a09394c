import type { Clock } from '../clock.js';
import { LinkedList } from '../linked-list.js';
import type { Partition } from './partition.js';

const MAX_PARTITIONS = 1000;

/**
 * One partition for each name, up to a cap. The least recently used idle one makes room: a healthy
 * one if there is any, since forgetting an open circuit would send traffic to a broken host. But a
 * host that is never called again never recovers, so such partitions may fill only half of the room.
 */
export class Partitions {
  private readonly byName = new Map<string, Partition>();
  private readonly idleHealthy = new LinkedList<Partition>();
  private readonly idleUnhealthy = new LinkedList<Partition>();

  constructor(
    private readonly clock: Clock,
    private readonly create: (name: string, keeper: Partitions) => Partition,
  ) {}

  get size(): number {
    return this.byName.size;
  }

  values(): Iterable<Partition> {
    return this.byName.values();
  }

  /** Gives nothing when every partition is in use. The caller must `retain` what it gets. */
  find(name: string): Partition | undefined {
    let partition = this.byName.get(name);
    if (partition === undefined) {
      if (this.byName.size >= MAX_PARTITIONS && !this.evictOne()) return undefined;
      partition = this.create(name, this);
      this.byName.set(name, partition);
    }
    return partition;
  }

  /** Call this after changing the health of partitions that may be idle. */
  reclassify(): void {
    for (const partition of this.byName.values()) {
      if (partition.users > 0) continue;
      this.unlist(partition);
      this.list(partition);
    }
  }

  /** Offers an idle partition for eviction. */
  list(partition: Partition): void {
    const isHealthy = (partition.breaker?.stateAt(this.clock.now()) ?? 'closed') === 'closed';
    // Reading the health can tell listeners of a change, and they may have used the partition.
    if (partition.users > 0 || partition.idleIn !== undefined) return;
    partition.idleIn = isHealthy ? this.idleHealthy : this.idleUnhealthy;
    partition.idleIn.add(partition);
  }

  unlist(partition: Partition): void {
    partition.idleIn?.remove(partition);
    partition.idleIn = undefined;
  }

  private evictOne(): boolean {
    const { first: unhealthy, size } = this.idleUnhealthy;
    // Its open period has passed, so it would let a call through anyway.
    const crowdsOut =
      size > MAX_PARTITIONS / 2 && (unhealthy!.breaker?.opensFor(this.clock.now()) ?? 0) <= 0;
    const victim = crowdsOut ? unhealthy : (this.idleHealthy.first ?? unhealthy);
    if (victim === undefined) return false;
    this.unlist(victim);
    return this.byName.delete(victim.name);
  }
}
