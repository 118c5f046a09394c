import {
  Injectable,
  type BeforeApplicationShutdown,
  type OnModuleInit,
  type Provider,
} from '@nestjs/common';
import * as v from 'valibot';
import { CommandRegistry } from '../commands/command-registry.js';
import { FleetView } from '../monitoring/snapshot/fleet-view.js';
import { Snapshots } from '../monitoring/snapshot/snapshots.js';
import { Mistakes } from '../options/mistakes.js';
import { ModuleSettings } from '../options/module-settings.js';
import type { Fleet, Membership } from './fleet-options.js';

const fleetSchema = v.optional(
  v.custom<Fleet>(
    (input) =>
      typeof (input as Partial<Fleet> | null)?.join === 'function' && !Array.isArray(input),
    'must be what redisFleet({ client, name }) returns; import it from nestjs-breakwater/redis',
  ),
);

/** Keeps the application in its fleet, if it has one, from the boot to the shutdown. */
@Injectable()
class FleetLifecycle implements OnModuleInit, BeforeApplicationShutdown {
  private readonly membership: Membership | undefined;

  constructor(
    settings: ModuleSettings,
    registry: CommandRegistry,
    view: FleetView,
    snapshots: Snapshots,
    private readonly mistakes: Mistakes,
  ) {
    const fleet = mistakes.parse('ResilienceModule fleet', fleetSchema, settings.unchecked.fleet);
    this.membership = fleet?.join({ registry, view, snapshots, mistakes });
  }

  async onModuleInit(): Promise<void> {
    // A boot that is about to fail has no shutdown to stop it again.
    if (this.mistakes.count === 0) await this.membership?.start();
  }

  /** Before `onApplicationShutdown`, where the user may close the client. */
  async beforeApplicationShutdown(): Promise<void> {
    await this.membership?.stop();
  }
}

export const fleetProviders: Provider[] = [FleetLifecycle];
