import { Injectable } from '@nestjs/common';
import { Clock } from '../../engine/index.js';
import type { Snapshot } from './snapshot.js';
import { Snapshots } from './snapshots.js';

const WATCHED_FOR = 10_000;

export interface ReplicaSnapshot {
  readonly replica: string;
  readonly snapshot: Snapshot;
}

/** What a fleet knows of its other replicas. */
export interface FleetSource {
  readonly name: string;
  /** This replica's own name. */
  readonly replica: string;
  readonly connected: boolean;
  /** The latest snapshot of every other live replica. */
  others(): readonly ReplicaSnapshot[];
  /** Fetches the others if it is not already following them. It never rejects, or waits long. */
  catchUp(): Promise<void>;
}

/** Where a fleet and the views meet, so that neither depends on the other. */
@Injectable()
export class FleetView {
  /** Set by the fleet, if there is one. */
  source: FleetSource | undefined = undefined;
  private watchedUntil: number = -Infinity;

  constructor(
    private readonly snapshots: Snapshots,
    private readonly clock: Clock,
  ) {}

  /** The fleet need fetch the other replicas' snapshots only while this is true. */
  get watched(): boolean {
    return this.clock.now() < this.watchedUntil;
  }

  own(): ReplicaSnapshot {
    return { replica: this.source?.replica ?? '', snapshot: this.snapshots.take() };
  }

  /** Behind a load balancer, any request may be the first that this replica gets from a viewer. */
  async catchUp(): Promise<void> {
    this.watchedUntil = this.clock.now() + WATCHED_FOR;
    await this.source?.catchUp();
  }

  /** Every replica, this one first. */
  read(): ReplicaSnapshot[] {
    this.watchedUntil = this.clock.now() + WATCHED_FOR;
    return [this.own(), ...(this.source?.others() ?? [])];
  }
}
