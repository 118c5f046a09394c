import type { Provider } from '@nestjs/common';
import { posix } from 'node:path';
import { CommandRegistry } from '../../commands/command-registry.js';
import { Clock } from '../../engine/index.js';
import type { Endpoint } from '../endpoints.js';
import { FleetView } from '../snapshot/fleet-view.js';
import { mergeReplicas, type MergedSnapshot } from '../snapshot/merge.js';
import { commandDetail, commandRow, replicaRow } from './build-view.js';
import type { Overview } from './view.js';

/** Just under the second that a page waits between requests. */
const FRESH_FOR = 900;

interface Reading {
  readonly expiresAt: number;
  readonly merged: MergedSnapshot;
  readonly overview: string;
}

/** The page's data as JSON. However many viewers ask, it is worked out about once a second. */
export class DashboardData {
  private reading: Reading | undefined = undefined;

  constructor(
    private readonly view: FleetView,
    private readonly registry: CommandRegistry,
    private readonly clock: Clock,
    private readonly adminPath: string | undefined,
  ) {}

  async overview(): Promise<string> {
    return (await this.read()).overview;
  }

  async detail(key: string): Promise<string | undefined> {
    const command = (await this.read()).merged.commands.get(key);
    return (
      command && JSON.stringify(commandDetail(command, this.registry.find(key), this.clock.now()))
    );
  }

  private async read(): Promise<Reading> {
    await this.view.catchUp();
    const now = this.clock.now();
    if (this.reading !== undefined && now < this.reading.expiresAt) return this.reading;
    const { source } = this.view;
    const replicas = this.view.read();
    const merged = mergeReplicas(replicas);
    const overview: Overview = {
      admin: this.adminPath,
      fleet: source && {
        name: source.name,
        connected: source.connected,
        replicas: replicas.map(replicaRow),
      },
      commands: Array.from(merged.commands.values(), commandRow),
      groups: Array.from(merged.groups.values(), ({ whole }) => whole),
      services: merged.services,
      load: merged.load,
    };
    this.reading = { expiresAt: now + FRESH_FOR, merged, overview: JSON.stringify(overview) };
    return this.reading;
  }
}

export function dashboardData({ path }: Endpoint, admin: Endpoint | undefined): Provider {
  // Relative, so that it holds under any prefix or proxy.
  const adminPath = admin && `./${posix.relative(path, admin.path)}`;
  return {
    provide: DashboardData,
    inject: [FleetView, CommandRegistry, Clock],
    useFactory: (view: FleetView, registry: CommandRegistry, clock: Clock) =>
      new DashboardData(view, registry, clock, adminPath),
  };
}
