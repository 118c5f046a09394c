import type { Cluster, Redis } from 'ioredis';
import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import * as v from 'valibot';
import type { Fleet, FleetHost, Membership } from '../fleet/fleet-options.js';
import { name, section } from '../options/schema-parts.js';
import { Link } from './link.js';
import { Replica } from './replica.js';
import { SharedCircuits } from './shared-circuits.js';
import { SharedOverrides } from './shared-overrides.js';
import { SharedView } from './shared-view.js';

export interface RedisFleetOptions {
  /** Your `ioredis` client. It stays yours: it is never closed or put in subscriber mode. */
  client: Redis | Cluster;
  /** Replicas with the same name are one fleet. Give each app and environment its own. */
  name: string;
  /** What logs and the dashboard call this replica. Default: its host name and process id. */
  replica?: string;
}

const WHERE = 'redisFleet()';

const optionsSchema = section({
  client: v.custom<Redis | Cluster>(
    (input) => typeof (input as Partial<Redis> | null)?.defineCommand === 'function',
    // Never quotes the value: a URL given in its place may hold a password.
    'must be an ioredis client, made with new Redis() or new Cluster()',
  ),
  name,
  replica: name,
});

function join(options: RedisFleetOptions, host: FleetHost): Membership | undefined {
  const { registry, view, snapshots, mistakes } = host;
  const parsed = mistakes.parse(WHERE, optionsSchema, options);
  for (const option of ['client', 'name'] as const) {
    if (options?.[option] === undefined) mistakes.add(WHERE, `${option} is required`);
  }
  if (parsed?.client === undefined || parsed.name === undefined) return undefined;

  const replica = new Replica(
    parsed.name,
    parsed.replica ?? `${hostname()}:${process.pid}`,
    randomBytes(8).toString('hex'),
    registry.engine,
  );
  const link = new Link(parsed.client, replica);
  const overrides = new SharedOverrides(replica, registry, () => link.hurry());
  const circuits = new SharedCircuits(replica, registry);
  const sharedView = new SharedView(replica, view, snapshots, link);
  view.source = sharedView;
  return {
    start: () => link.start({ overrides, circuits, view: sharedView }),
    async stop() {
      if (replica.isConnected) await link.briefly(overrides.whenDelivered());
      link.stop();
      overrides.stop();
    },
  };
}

/** The module's `fleet` option: one switch, one view and shared circuits for all replicas. */
export function redisFleet(options: RedisFleetOptions): Fleet {
  return { join: (host) => join(options, host) };
}
