import { LinkedList, type Linked } from '../linked-list.js';

const MAX_PARTITIONS = 1000;

export class Partition<T> implements Linked<Partition<T>> {
  previous: Partition<T> | undefined = undefined;
  next: Partition<T> | undefined = undefined;
  users: number = 0;
  idleIn: LinkedList<Partition<T>> | undefined = undefined;

  constructor(
    readonly name: string,
    readonly value: T,
  ) {}
}

/**
 * One value for each name, up to a cap. The least recently used idle one makes room: a healthy one
 * if there is any, since forgetting an open circuit would send traffic to a broken host. But a host
 * that is never called again never recovers, so such partitions may fill only half of the room.
 */
export class Partitions<T> {
  private readonly byName = new Map<string, Partition<T>>();
  private readonly idleHealthy = new LinkedList<Partition<T>>();
  private readonly idleUnhealthy = new LinkedList<Partition<T>>();

  constructor(
    private readonly create: () => T,
    private readonly isHealthy: (value: T) => boolean,
  ) {}

  get size(): number {
    return this.byName.size;
  }

  *values(): Iterable<T> {
    for (const partition of this.byName.values()) yield partition.value;
  }

  /**
   * Gives nothing when every partition is in use. The caller must `retain` what it gets.
   * @param hasLapsed Whether an unhealthy value would by now let a call through anyway.
   */
  find(name: string, hasLapsed: (value: T) => boolean): Partition<T> | undefined {
    let partition = this.byName.get(name);
    if (partition === undefined) {
      if (this.byName.size >= MAX_PARTITIONS && !this.evictOne(hasLapsed)) return undefined;
      partition = new Partition(name, this.create());
      this.byName.set(name, partition);
    }
    return partition;
  }

  retain(partition: Partition<T>): void {
    partition.users++;
    this.unlist(partition);
  }

  release(partition: Partition<T>): void {
    if (--partition.users === 0) this.list(partition);
  }

  /** Call this after changing the health of partitions that may be idle. */
  reclassify(): void {
    for (const partition of this.byName.values()) {
      if (partition.users > 0) continue;
      this.unlist(partition);
      this.list(partition);
    }
  }

  private list(partition: Partition<T>): void {
    const list = this.isHealthy(partition.value) ? this.idleHealthy : this.idleUnhealthy;
    // Reading the health can tell listeners of a change, and they may have used the partition.
    if (partition.users > 0 || partition.idleIn !== undefined) return;
    partition.idleIn = list;
    list.add(partition);
  }

  private unlist(partition: Partition<T>): void {
    partition.idleIn?.remove(partition);
    partition.idleIn = undefined;
  }

  private evictOne(hasLapsed: (value: T) => boolean): boolean {
    const { first: unhealthy, size } = this.idleUnhealthy;
    const crowdsOut = size > MAX_PARTITIONS / 2 && hasLapsed(unhealthy!.value);
    const victim = crowdsOut ? unhealthy : (this.idleHealthy.first ?? unhealthy);
    if (victim === undefined) return false;
    this.unlist(victim);
    return this.byName.delete(victim.name);
  }
}
