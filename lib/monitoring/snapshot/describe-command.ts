import type { ManagedCommand } from '../../commands/managed-command.js';
import { COUNTERS, OUTCOMES, type EffectiveOptions, type Timeline } from '../../engine/index.js';
import { partitionStates } from '../partition-states.js';
import type { CommandSnapshot, Counts } from './snapshot.js';

function countsOf(read: (counter: number) => number): Counts {
  const counts: Counts = {};
  for (let counter = 0; counter < COUNTERS.length; counter++) {
    const count = read(counter);
    if (count > 0) counts[COUNTERS[counter]!] = count;
  }
  return counts;
}

function historyOf(timeline: Timeline, totals: Counts, now: number): CommandSnapshot['history'] {
  const history: CommandSnapshot['history'] = {};
  OUTCOMES.forEach((name, outcome) => {
    const series = totals[name] && timeline.read(outcome, now);
    if (series && series.length > 0) history[name] = series;
  });
  return history;
}

function settingsOf(options: EffectiveOptions): CommandSnapshot['settings'] {
  const { circuitBreaker: circuit } = options;
  return {
    timeout: options.timeout || undefined,
    circuit: circuit
      ? {
          minimumCalls: circuit.minimumCalls,
          failureRate: circuit.failureRate,
          openFor: circuit.openFor,
          observeOnly: circuit.observeOnly,
        }
      : undefined,
    bulkhead: options.bulkhead !== false,
    maxConcurrentFallbacks: options.maxConcurrentFallbacks || undefined,
    cache: options.cache !== false,
    critical: options.critical,
  };
}

/** Nothing if it never ends. */
export function timeLeft(until: number | undefined, now: number): number | undefined {
  return Number.isFinite(until) ? Math.max(0, Math.ceil(until! - now)) : undefined;
}

export function describeCommand(
  { command, options, overrides }: ManagedCommand,
  now: number,
  wallTime: number,
): CommandSnapshot {
  const { stats } = command;
  const { counts, timeline, lastErrorClass } = stats;
  counts.advance(now);
  const totals = countsOf((counter) => counts.total(counter));
  const changed = Object.keys(overrides.options);
  return {
    key: command.key,
    group: options.group,
    // Reading a state may move it to half-open, so these come before `changes`.
    state: command.state,
    partitions: partitionStates(command),
    forced: command.forced,
    forcedFor: timeLeft(overrides.forcedUntil, now),
    reconfigured: changed.length > 0,
    reconfiguredFor: timeLeft(Math.max(...changed.map((path) => overrides.endOf(path))), now),
    rate: timeline?.rate(now) ?? 0,
    window: counts.window,
    recent: countsOf((counter) => counts.overWholeWindow(counter, now)),
    totals,
    history: timeline ? historyOf(timeline, totals, now) : {},
    active: stats.active.value,
    peak: stats.active.recentPeak(now),
    overdue: stats.overdue,
    queued: command.queued,
    runningLatency: stats.runningLatency(now),
    totalLatency: stats.totalLatency(now),
    cacheSize: options.cache && options.cache.scope === 'app' ? command.cache.size : undefined,
    lastError:
      lastErrorClass === undefined
        ? undefined
        : {
            name: lastErrorClass,
            cause: stats.lastErrorCause,
            age: Math.round(now - stats.lastErrorAt),
          },
    sinceFault: Number.isNaN(stats.lastFaultAt)
      ? undefined
      : { age: Math.round(now - stats.lastFaultAt), successes: stats.successesSinceFault },
    causes: stats.causes.size > 0 ? Object.fromEntries(stats.causes) : undefined,
    changes: stats.stateChanges
      .map(({ from, to, reason, partitioned, at }) => ({
        from,
        to,
        reason,
        partitioned,
        age: Math.max(0, wallTime - at),
      }))
      .reverse(),
    settings: settingsOf(options),
  };
}
