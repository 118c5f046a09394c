import { Injectable } from '@nestjs/common';
import { CommandRegistry } from '../../commands/command-registry.js';
import { Clock, type Group } from '../../engine/index.js';
import { ServiceDirectory } from '../../services/service-directory.js';
import type { ServiceStatus } from '../../services/service.js';
import { describeCommand } from './describe-command.js';
import type { GroupSnapshot, ServiceSnapshot, Snapshot } from './snapshot.js';

function describeGroup({ name, active, bulkhead, limits }: Group, now: number): GroupSnapshot {
  return {
    name,
    active: active.value,
    peak: active.recentPeak(now),
    slotsTaken: bulkhead.active,
    queued: bulkhead.queued,
    limit: bulkhead.limit,
    maxConcurrent: limits.maxConcurrent,
    maxQueue: limits.maxQueue,
    adaptive: limits.adaptive,
  };
}

function describeService({ name, instances }: ServiceStatus): ServiceSnapshot {
  return {
    name,
    instances: instances.map(({ url, inFlight, ejected, ejectedFor }) => ({
      url,
      inFlight,
      ejected: Number(ejected),
      ejectedFor,
    })),
  };
}

/** Describes this application. Every view reads this, and never the engine. */
@Injectable()
export class Snapshots {
  constructor(
    private readonly registry: CommandRegistry,
    private readonly services: ServiceDirectory,
    private readonly clock: Clock,
  ) {}

  take(): Snapshot {
    const now = this.clock.now();
    const wallTime = this.clock.wallTime();
    return {
      commands: this.registry.all().map((command) => describeCommand(command, now, wallTime)),
      groups: this.registry.groups().map(({ group }) => describeGroup(group, now)),
      services: this.services.list().map(describeService),
    };
  }
}
