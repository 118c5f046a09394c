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
import { outcomeRates } from './outcome-rates.js';
import type { CommandDetail, CommandRow, OptionRow, ReplicaRow } from './view.js';

const SHOWN_CHANGES = 12;
/** Any less after a fault may be only a gap between errors. */
const MENDED = { age: 2000, successes: 5 };

function notClosed(commands: readonly CommandSnapshot[]): number {
  return commands.filter(({ state }) => state !== 'closed').length;
}

function hasRecovered({ recent, changes, sinceFault, lastError }: CommandSnapshot): boolean {
  if (!recent.failure && !recent.timeout && !recent.rejected) return true;
  // A replica of release 0.1 tells only of its last error.
  const { age, successes } = sinceFault ?? { age: lastError?.age ?? 0, successes: 0 };
  const hasClosedSince = changes.some((change) => change.to === 'closed' && change.age <= age);
  return hasClosedSince || (age >= MENDED.age && successes >= MENDED.successes);
}

export function commandRow({ whole, parts }: Merged<CommandSnapshot>): CommandRow {
  const {
    runningLatency,
    totalLatency: _latency,
    totals: _totals,
    causes: _causes,
    sinceFault: _sinceFault,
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
