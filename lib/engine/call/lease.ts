import type { Call } from './call.js';
import type { Lane } from '../lane.js';
import type { Partition, Partitions } from '../partition/partitions.js';
import type { KeyFunction } from '../settings.js';

/** Keeps a partition from eviction while a call, or work that outlives it, is using it. */
export class Lease {
  readonly lane: Lane;

  constructor(
    private readonly partitions: Partitions<Lane>,
    private readonly partition: Partition<Lane>,
  ) {
    this.lane = partition.value;
    this.retain();
  }

  retain(): void {
    this.partitions.retain(this.partition);
  }

  release(): void {
    this.partitions.release(this.partition);
  }
}

/** Without a name, or with every partition busy, the call uses the command's own lane. */
export function leasePartition(
  { command, plan, operation, args, startedAt }: Call,
  partitions: Partitions<Lane>,
): Lease | undefined {
  const partitionBy = operation.overrides?.partitionBy ?? (plan.options.partitionBy as KeyFunction);
  const name = command.ask('partitionBy', () => String(partitionBy(...args)), undefined);
  if (name === undefined) return undefined;
  const partition = partitions.find(name, (lane) => (lane.breaker?.opensFor(startedAt) ?? 0) <= 0);
  return partition && new Lease(partitions, partition);
}
