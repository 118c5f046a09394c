import { COUNTERS, mergeHistograms, OUTCOMES, type CircuitState } from '../../engine/index.js';
import { sum } from '../sum.js';
import type { ReplicaSnapshot } from './fleet-view.js';
import type {
  CommandSnapshot,
  Counts,
  GroupSnapshot,
  InstanceSnapshot,
  LoadSnapshot,
  ServiceSnapshot,
} from './snapshot.js';

const SEVERITY: Record<CircuitState, number> = { closed: 0, 'half-open': 1, open: 2 };
/** The worst last. */
export const INSTANCE_STATES = ['healthy', 'draining', 'failing', 'ejected'];

/** One command or group over all the replicas that have it. */
export interface Merged<T> {
  readonly whole: T;
  readonly parts: readonly { readonly replica: string; readonly part: T }[];
}

export interface MergedSnapshot {
  readonly commands: ReadonlyMap<string, Merged<CommandSnapshot>>;
  readonly groups: ReadonlyMap<string, Merged<GroupSnapshot>>;
  readonly services: readonly ServiceSnapshot[];
  readonly load: LoadSnapshot;
}

export function groupBy<T>(items: Iterable<T>, nameOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const group = groups.get(nameOf(item));
    if (group === undefined) groups.set(nameOf(item), [item]);
    else group.push(item);
  }
  return groups;
}

function sums<Field extends string>(
  items: readonly (Partial<Record<NoInfer<Field>, number>> | undefined)[],
  fields: readonly Field[],
): Record<Field, number> {
  const totals = {} as Record<Field, number>;
  for (const field of fields) totals[field] = sum(items, (item) => item?.[field]);
  return totals;
}

function mergeCounts(parts: readonly Counts[]): Counts {
  return Object.fromEntries(Object.entries(sums(parts, COUNTERS)).filter(([, count]) => count > 0));
}

function mergeHistory(parts: readonly CommandSnapshot[]): CommandSnapshot['history'] {
  const history: CommandSnapshot['history'] = {};
  for (const outcome of OUTCOMES) {
    for (const part of parts) {
      part.history[outcome]?.forEach((count, age) => {
        const series = (history[outcome] ??= []);
        series[age] = (series[age] ?? 0) + count;
      });
    }
  }
  return history;
}

/** Counts add up. The state and the settings are those of the replica that is worst off. */
function mergeCommands(parts: readonly CommandSnapshot[]): CommandSnapshot {
  const worst = parts.reduce((a, b) => (SEVERITY[b.state] > SEVERITY[a.state] ? b : a));
  const each = <Field extends keyof CommandSnapshot>(field: Field): CommandSnapshot[Field][] =>
    parts.map((part) => part[field]);
  return {
    ...worst,
    ...sums(parts, ['rate', 'active', 'peak', 'overdue', 'queued']),
    reconfigured: each('reconfigured').includes(true),
    recent: mergeCounts(each('recent')),
    totals: mergeCounts(each('totals')),
    history: mergeHistory(parts),
    runningLatency: mergeHistograms(each('runningLatency')),
    totalLatency: mergeHistograms(parts.map((part) => part.totalLatency ?? part.runningLatency)),
    partitions: worst.partitions && sums(each('partitions'), ['count', 'open', 'halfOpen']),
    cacheSize: worst.cacheSize === undefined ? undefined : sum(parts, (part) => part.cacheSize),
    causes: sums(
      each('causes'),
      each('causes').flatMap((causes) => Object.keys(causes ?? {})),
    ),
    lastError: each('lastError').reduce((a, b) => (b && b.age < (a?.age ?? Infinity) ? b : a)),
  };
}

function mergeGroups(parts: readonly GroupSnapshot[]): GroupSnapshot {
  return {
    ...parts[0]!,
    ...sums(parts, [
      'active',
      'peak',
      'slotsTaken',
      'queued',
      'limit',
      'maxConcurrent',
      'maxQueue',
    ]),
  };
}

/** Each replica counts for as much as its traffic. */
function meanOf(
  parts: readonly InstanceSnapshot[],
  field: 'errorShare' | 'latency',
): number | undefined {
  const known = parts.filter((part) => part[field] !== undefined);
  const weight = sum(known, (part) => part.rate);
  return weight > 0 ? sum(known, (part) => part[field]! * (part.rate ?? 0)) / weight : undefined;
}

/** Its state and the reason for it are those seen by the replica that thinks worst of it. */
function mergeInstances(parts: InstanceSnapshot[]): InstanceSnapshot {
  const severity = ({ state = '' }: InstanceSnapshot): number => INSTANCE_STATES.indexOf(state);
  return {
    ...parts.reduce((a, b) => (severity(b) > severity(a) ? b : a)),
    ...sums(parts, ['inFlight', 'ejected', 'requests', 'failures', 'rate']),
    ejectedFor: Math.max(...parts.map((part) => part.ejectedFor)),
    errorShare: meanOf(parts, 'errorShare'),
    latency: meanOf(parts, 'latency'),
  };
}

export function mergeServices(services: readonly ServiceSnapshot[]): ServiceSnapshot[] {
  return Array.from(
    groupBy(services, ({ name }) => name),
    ([name, parts]) => {
      const instances = parts.flatMap((part) => part.instances);
      return {
        name,
        instances: Array.from(groupBy(instances, ({ url }) => url).values(), mergeInstances),
      };
    },
  );
}

function mergeLoads(parts: readonly LoadSnapshot[]): LoadSnapshot {
  const byName = groupBy(
    parts.flatMap((part) => part.priorities),
    ({ name }) => name,
  );
  return {
    utilization: Math.max(0, ...parts.map((part) => part.utilization)),
    waiting: sum(parts, (part) => part.waiting),
    priorities: Array.from(byName, ([name, each]) => ({
      name,
      ...sums(each, ['served', 'shed']),
      ...(each.some((part) => part.shedRate !== undefined) &&
        sums(each, ['servedRate', 'shedRate'])),
    })),
  };
}

export function mergeReplicas(replicas: readonly ReplicaSnapshot[]): MergedSnapshot {
  const mergeAll = <T>(
    listOf: (replica: ReplicaSnapshot) => T[],
    nameOf: (part: T) => string,
    merge: (parts: T[]) => T,
  ): Map<string, Merged<T>> => {
    const all = replicas.flatMap((from) =>
      listOf(from).map((part) => ({ replica: from.replica, part })),
    );
    const merged = new Map<string, Merged<T>>();
    for (const [name, parts] of groupBy(all, ({ part }) => nameOf(part))) {
      const whole = parts.length === 1 ? parts[0]!.part : merge(parts.map(({ part }) => part));
      merged.set(name, { whole, parts });
    }
    return merged;
  };
  return {
    commands: mergeAll(
      ({ snapshot }) => snapshot.commands,
      ({ key }) => key,
      mergeCommands,
    ),
    groups: mergeAll(
      ({ snapshot }) => snapshot.groups,
      ({ name }) => name,
      mergeGroups,
    ),
    services: mergeServices(replicas.flatMap(({ snapshot }) => snapshot.services)),
    load: mergeLoads(replicas.flatMap(({ snapshot }) => snapshot.load ?? [])),
  };
}
