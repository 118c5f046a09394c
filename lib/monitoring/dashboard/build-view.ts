import { summarise } from '../../commands/command-stats.js';
import type { ManagedCommand } from '../../commands/managed-command.js';
import { flatten } from '../../options/flat-options.js';
import type { ReplicaSnapshot } from '../snapshot/fleet-view.js';
import type { Merged } from '../snapshot/merge.js';
import type { CommandSnapshot } from '../snapshot/snapshot.js';
import { sum } from '../sum.js';
import { outcomeRates } from './outcome-rates.js';
import type { CommandDetail, CommandRow, OptionRow, ReplicaRow } from './view.js';

const SHOWN_CHANGES = 12;

function notClosed(commands: readonly CommandSnapshot[]): number {
  return commands.filter(({ state }) => state !== 'closed').length;
}

export function commandRow({ whole, parts }: Merged<CommandSnapshot>): CommandRow {
  const { runningLatency, totalLatency: _latency, totals: _totals, changes, ...rest } = whole;
  return {
    ...rest,
    latency: summarise(runningLatency),
    opened: changes.find(({ from, partitioned }) => from === 'closed' && !partitioned),
    replicas: { count: parts.length, notClosed: notClosed(parts.map(({ part }) => part)) },
  };
}

export function replicaRow({ replica, snapshot: { commands } }: ReplicaSnapshot): ReplicaRow {
  return {
    name: replica,
    rate: sum(commands, ({ rate }) => rate),
    outcomes: outcomeRates(commands),
    notClosed: notClosed(commands),
  };
}

/** Never a function's source, which may hold anything. */
function shown(value: unknown): string {
  if (Array.isArray(value)) return value.map(({ name }: { name: string }) => name).join(', ');
  return typeof value === 'function' ? 'a function' : String(value);
}

function optionRows({ options, overrides }: ManagedCommand): OptionRow[] {
  const live = overrides.options;
  const flat = Object.entries(flatten(options as never));
  const isSection = (path: string): boolean => flat.some(([other]) => other.startsWith(`${path}.`));
  return flat
    .filter(([path, value]) => value !== undefined && path !== 'key' && !isSection(path))
    .map(([path, value]) => ({ path, value: shown(value), overridden: path in live }))
    .filter(({ value }) => value !== '');
}

export function commandDetail(
  { whole, parts }: Merged<CommandSnapshot>,
  own: ManagedCommand | undefined,
): CommandDetail {
  return {
    row: commandRow({ whole, parts }),
    totals: whole.totals,
    totalLatency: summarise(whole.totalLatency ?? whole.runningLatency),
    changes: parts
      .flatMap(({ replica, part }) => part.changes.map((change) => ({ ...change, replica })))
      .sort((a, b) => a.age - b.age)
      .slice(0, SHOWN_CHANGES),
    replicas: parts.map((from) => ({
      name: from.replica,
      row: commandRow({ whole: from.part, parts: [from] }),
    })),
    options: own === undefined ? [] : optionRows(own),
  };
}
