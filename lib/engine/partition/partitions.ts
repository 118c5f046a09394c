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
 * if there is any, since forgetting an open circuit would send traffic to a broken host.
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

  /** Gives nothing when every partition is in use. The caller must `retain` what it gets. */
  find(name: string): Partition<T> | undefined {
    let partition = this.byName.get(name);
    if (partition === undefined) {
      if (this.byName.size >= MAX_PARTITIONS && !this.evictOne()) return undefined;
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
    partition.idleIn = this.isHealthy(partition.value) ? this.idleHealthy : this.idleUnhealthy;
    partition.idleIn.add(partition);
  }

  private unlist(partition: Partition<T>): void {
    partition.idleIn?.remove(partition);
    partition.idleIn = undefined;
  }

  private evictOne(): boolean {
    const victim = this.idleHealthy.first ?? this.idleUnhealthy.first;
    if (victim === undefined) return false;
    this.unlist(victim);
    return this.byName.delete(victim.name);
  }
}
