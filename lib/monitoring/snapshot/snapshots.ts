import { Injectable } from '@nestjs/common';
import { CommandRegistry } from '../../commands/command-registry.js';
import type { ManagedCommand } from '../../commands/managed-command.js';
import { Clock, type Group } from '../../engine/index.js';
import { InboundLoad } from '../../nest/inbound/inbound-load.js';
import { ServiceDirectory } from '../../services/service-directory.js';
import type { ServiceStatus } from '../../services/service.js';
import { describeCommand } from './describe-command.js';
import { LoadMeter } from './load-meter.js';
import type { GroupSnapshot, ServiceSnapshot, Snapshot } from './snapshot.js';

const PART_SIZE = 50;
const NOTHING: Snapshot = { commands: [], groups: [], services: [] };

function* inChunks<T>(items: readonly T[]): Iterable<T[]> {
  for (let start = 0; start < items.length; start += PART_SIZE) {
    yield items.slice(start, start + PART_SIZE);
  }
}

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
    instances: instances.map(({ ejected, failuresInARow: _inARow, ...status }) => ({
      ...status,
      ejected: Number(ejected),
    })),
  };
}

/** Describes this application. Every view reads this, and never the engine. */
@Injectable()
export class Snapshots {
  private readonly loadMeter = new LoadMeter();

  constructor(
    private readonly registry: CommandRegistry,
    private readonly services: ServiceDirectory,
    private readonly inbound: InboundLoad,
    private readonly clock: Clock,
  ) {}

  take(): Snapshot {
    return {
      commands: this.describeCommands(this.registry.all()),
      groups: this.describeGroups(this.registry.groups()),
      ...this.describeApp(),
    };
  }

  /** The same in small parts, each taken when it is asked for, for a reader that must not block. */
  *inParts(): Iterable<Snapshot> {
    for (const some of inChunks(this.registry.all())) {
      yield { ...NOTHING, commands: this.describeCommands(some) };
    }
    for (const some of inChunks(this.registry.groups())) {
      yield { ...NOTHING, groups: this.describeGroups(some) };
    }
    yield { ...NOTHING, ...this.describeApp() };
  }

  private describeCommands(commands: readonly ManagedCommand[]): Snapshot['commands'] {
    const now = this.clock.now();
    const wallTime = this.clock.wallTime();
    return commands.map((command) => describeCommand(command, now, wallTime));
  }

  private describeGroups(groups: readonly { group: Group }[]): Snapshot['groups'] {
    const now = this.clock.now();
    return groups.map(({ group }) => describeGroup(group, now));
  }

  private describeApp(): Omit<Snapshot, 'commands' | 'groups'> {
    return {
      services: this.services.list().map(describeService),
      load: this.loadMeter.describe(this.inbound.stats(), this.clock.now()),
    };
  }
}
