import type { CommandRegistry } from '../commands/command-registry.js';
import type { FleetView } from '../monitoring/snapshot/fleet-view.js';
import type { Snapshots } from '../monitoring/snapshot/snapshots.js';
import type { Mistakes } from '../options/mistakes.js';

/** The parts of an application that a fleet works with. */
export interface FleetHost {
  readonly registry: CommandRegistry;
  readonly view: FleetView;
  readonly snapshots: Snapshots;
  readonly mistakes: Mistakes;
}

/** One application's part in a fleet. Neither method rejects or waits long. */
export interface Membership {
  start(): Promise<void>;
  stop(): Promise<void>;
}

/** What `redisFleet` returns. It holds no state, so it can serve several applications. */
export interface Fleet {
  /** Gives nothing after noting a mistake. */
  join(host: FleetHost): Membership | undefined;
}

export interface FleetOptions {
  /** Joins the app's other replicas: see `redisFleet` in `nestjs-breakwater/redis`. Default: none. */
  fleet?: Fleet;
}
