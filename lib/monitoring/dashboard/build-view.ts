import { summarise } from '../../commands/command-stats.js';
import type { ManagedCommand } from '../../commands/managed-command.js';
import { decidingPath, leaves } from '../../commands/option-paths.js';
import { flatten } from '../../options/flat-options.js';
import { optionText } from '../admin/option-text.js';
import { timeLeft } from '../snapshot/describe-command.js';
import type { ReplicaSnapshot } from '../snapshot/fleet-view.js';
import type { Merged } from '../snapshot/merge.js';
import type { CommandSnapshot } from '../snapshot/snapshot.js';
import { sum } from '../sum.js';
import { lastFault } from './last-error.js';
import { outcomeRates } from './outcome-rates.js';
import type { CommandDetail, CommandRow, OptionRow, ReplicaRow } from './view.js';

const SHOWN_CHANGES = 12;

function notClosed(commands: readonly CommandSnapshot[]): number {
  return commands.filter(({ state }) => state !== 'closed').length;
}

function hasRecovered(command: CommandSnapshot): boolean {
  const { recent, changes, window } = command;
  if (recent.rejected) return false;
  if (!recent.failure && !recent.timeout) return true;
  const closed = changes.find(({ to }) => to === 'closed');
  return closed !== undefined && closed.age <= (lastFault(command)?.age ?? window);
}

export function commandRow({ whole, parts }: Merged<CommandSnapshot>): CommandRow {
  const {
    runningLatency,
    totalLatency: _latency,
    totals: _totals,
    causes: _causes,
    changes,
    ...rest
  } = whole;
  return {
    ...rest,
    latency: summarise(runningLatency),
    opened: changes.find(({ from, partitioned }) => from === 'closed' && !partitioned),
    recovered: parts.every(({ part }) => hasRecovered(part)),
    replicas: { count: parts.length, notClosed: notClosed(parts.map(({ part }) => part)) },
  };
}

export function replicaRow({ replica, snapshot: { commands, load } }: ReplicaSnapshot): ReplicaRow {
  return {
    name: replica,
    rate: sum(commands, ({ rate }) => rate),
    outcomes: outcomeRates(commands),
    notClosed: notClosed(commands),
    utilization: load?.utilization,
  };
}

function optionRows(command: ManagedCommand, now: number): OptionRow[] {
  const { options, overrides } = command;
  const changed = leaves(overrides.options);
  const original = command.optionsWith({});
  const flat = flatten(options as never);
  const listed = leaves(flat);
  return Object.entries(flat)
    .filter(
      ([path, value]) =>
        path in changed ||
        (listed[path] !== undefined && path !== 'key' && optionText(path, value) !== ''),
    )
    .map(([path, value]) => ({
      path,
      value: optionText(path, value),
      change:
        path in changed
          ? {
              original: optionText(path, original[decidingPath(original, path)]),
              left: timeLeft(overrides.endOf(path), now),
            }
          : undefined,
    }));
}

export function commandDetail(
  { whole, parts }: Merged<CommandSnapshot>,
  own: ManagedCommand | undefined,
  now: number,
): CommandDetail {
  return {
    row: commandRow({ whole, parts }),
    totals: whole.totals,
    causes: whole.causes ?? {},
    totalLatency: summarise(whole.totalLatency ?? whole.runningLatency),
    changes: parts
      .flatMap(({ replica, part }) => part.changes.map((change) => ({ ...change, replica })))
      .sort((a, b) => a.age - b.age)
      .slice(0, SHOWN_CHANGES),
    replicas: parts.map((from) => ({
      name: from.replica,
      row: commandRow({ whole: from.part, parts: [from] }),
    })),
    options: own === undefined ? [] : optionRows(own, now),
  };
}
