import { COUNTERS, OUTCOMES, type CounterName } from '../../engine/index.js';
import { INSTANCE_STATES, mergeServices } from '../snapshot/merge.js';
import type {
  CommandSnapshot,
  GroupSnapshot,
  InstanceSnapshot,
  LoadSnapshot,
  Snapshot,
} from '../snapshot/snapshot.js';

export type Labels = Record<string, string>;
type Report = (value: number, labels: Labels) => void;

/** One metric, for Prometheus and OpenTelemetry alike. The name is in OpenTelemetry's form. */
export interface Metric {
  readonly name: string;
  readonly type: 'counter' | 'gauge';
  readonly help: string;
  read(snapshot: Snapshot, report: Report): void;
}

export const DURATION = {
  name: 'resilience.call.duration',
  help: 'How long calls whose body started took to reach their outcome, queueing and retries included.',
  /** In seconds. */
  bounds: [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10],
};

const FALLBACKS = {
  success: 'fallbackSuccess',
  failure: 'fallbackFailure',
  missing: 'fallbackMissing',
  rejected: 'fallbackRejected',
} as const;
const ELSEWHERE: readonly CounterName[] = [...OUTCOMES, ...Object.values(FALLBACKS)];
const ACTIVITIES = COUNTERS.filter((name) => !ELSEWHERE.includes(name));

type Value = number | boolean | undefined;

/** A series for each command, unless its value is undefined. */
function perCommand(valueOf: (command: CommandSnapshot) => Value): Metric['read'] {
  return ({ commands }, report) => {
    for (const command of commands) {
      const value = valueOf(command);
      if (value !== undefined) report(Number(value), { command: command.key });
    }
  };
}

function perCommandAnd<Kind extends string>(
  label: string,
  kinds: readonly Kind[],
  valueOf: (command: CommandSnapshot, kind: Kind) => Value,
): Metric['read'] {
  return ({ commands }, report) => {
    for (const command of commands) {
      for (const kind of kinds) {
        const value = valueOf(command, kind);
        if (value !== undefined) report(Number(value), { command: command.key, [label]: kind });
      }
    }
  };
}

function perGroup(valueOf: (group: GroupSnapshot) => number): Metric['read'] {
  return ({ groups }, report) => {
    for (const group of groups) report(valueOf(group), { group: group.name });
  };
}

/** Scrapers attach their own `service` and `instance` labels, so these have other names. */
function eachInstance(read: (instance: InstanceSnapshot, report: Report) => void): Metric['read'] {
  return ({ services }, report) => {
    // Clients with fixed URLs may share a name, and a series must not appear twice.
    for (const { name: upstream, instances } of mergeServices(services)) {
      for (const instance of instances) {
        read(instance, (value, labels) =>
          report(value, { upstream, url: instance.url, ...labels }),
        );
      }
    }
  };
}

function perInstance(valueOf: (instance: InstanceSnapshot) => number | undefined): Metric['read'] {
  return eachInstance((instance, report) => {
    const value = valueOf(instance);
    if (value !== undefined) report(value, {});
  });
}

function ofApp(valueOf: (load: LoadSnapshot) => number): Metric['read'] {
  return ({ load }, report) => {
    if (load !== undefined) report(valueOf(load), {});
  };
}

function counter(name: string, help: string, read: Metric['read']): Metric {
  return { name: `resilience.${name}`, type: 'counter', help, read };
}

function gauge(name: string, help: string, read: Metric['read']): Metric {
  return { ...counter(name, help, read), type: 'gauge' };
}

const STATES = ['closed', 'open', 'half-open'] as const;

export const METRICS: readonly Metric[] = [
  counter(
    'calls',
    'Calls by outcome. Each call has exactly one.',
    perCommandAnd('outcome', OUTCOMES, ({ totals }, outcome) => totals[outcome] ?? 0),
  ),
  counter(
    'errors',
    'Calls that ended in an error, by cause: a status or a code. A series starts with its first count.',
    ({ commands }, report) => {
      for (const { key, causes = {} } of commands) {
        for (const [cause, count] of Object.entries(causes)) report(count, { command: key, cause });
      }
    },
  ),
  counter(
    'fallbacks',
    'Calls that needed a fallback, by what became of it.',
    perCommandAnd(
      'outcome',
      Object.keys(FALLBACKS) as (keyof typeof FALLBACKS)[],
      ({ totals }, outcome) => totals[FALLBACKS[outcome]] ?? 0,
    ),
  ),
  counter(
    'activity',
    'What policies did on the way, such as retries. A series starts with its first count.',
    perCommandAnd('activity', ACTIVITIES, ({ totals }, activity) => totals[activity]),
  ),
  gauge(
    'circuit.state',
    '1 for the state that the circuit is in, and 0 for the others.',
    perCommandAnd('state', STATES, (command, state) => command.state === state),
  ),
  gauge(
    'circuit.forced',
    '1 while the circuit is held open or closed.',
    perCommand(({ forced }) => forced !== undefined),
  ),
  gauge(
    'circuit.observing',
    '1 while the circuit is observeOnly, and so refuses nothing.',
    perCommand(({ settings }) => settings.circuit?.observeOnly === true),
  ),
  gauge(
    'circuit.partitions',
    "A command's partitions by the state of their circuits.",
    perCommandAnd('state', STATES, ({ partitions }, state) => {
      if (partitions === undefined) return undefined;
      const { count, open, halfOpen } = partitions;
      return { closed: count - open - halfOpen, open, 'half-open': halfOpen }[state];
    }),
  ),
  gauge('command.info', 'Always 1. Tells which group a command is in.', ({ commands }, report) => {
    for (const { key, group } of commands) report(1, { command: key, group });
  }),
  gauge(
    'command.active',
    'Bodies that are running.',
    perCommand(({ active }) => active),
  ),
  gauge(
    'command.overdue',
    'Bodies still running after their call timed out or was cancelled.',
    perCommand(({ overdue }) => overdue),
  ),
  gauge(
    'command.queued',
    'Calls waiting for a slot or for the rate limit.',
    perCommand(({ queued }) => queued),
  ),
  gauge(
    'cache.entries',
    'Values in the app-wide cache.',
    perCommand(({ cacheSize }) => cacheSize),
  ),
  gauge(
    'bulkhead.active',
    'Slots that are taken.',
    perGroup(({ slotsTaken }) => slotsTaken),
  ),
  gauge(
    'bulkhead.limit',
    'Slots in all: maxConcurrent, or less while the limit is adaptive.',
    perGroup(({ limit }) => limit),
  ),
  gauge(
    'bulkhead.queued',
    'Calls waiting for a slot.',
    perGroup(({ queued }) => queued),
  ),
  gauge(
    'instance.active',
    'Requests in flight to an instance of a service.',
    perInstance(({ inFlight }) => inFlight),
  ),
  gauge(
    'instance.ejected',
    '1 while the balancer has ejected the instance.',
    perInstance(({ ejected }) => Number(ejected > 0)),
  ),
  gauge(
    'instance.ejection',
    'Present while the instance is ejected. Tells why, and how it last failed.',
    eachInstance(({ ejectionReason: reason, lastFailure: cause = '' }, report) => {
      if (reason !== undefined) report(1, { reason, cause });
    }),
  ),
  gauge(
    'instance.state',
    '1 for the state that the instance is in. It is failing from a failure until it answers.',
    eachInstance((instance, report) => {
      for (const state of INSTANCE_STATES) report(Number(instance.state === state), { state });
    }),
  ),
  counter(
    'instance.requests',
    'Requests to the instance that have ended.',
    perInstance(({ requests }) => requests),
  ),
  counter(
    'instance.failures',
    'Requests to the instance that failed.',
    perInstance(({ failures }) => failures),
  ),
  gauge(
    'instance.latency.seconds',
    "The mean time of the instance's answers in the last 10 s, if there were any.",
    perInstance(({ latency }) => latency && latency / 1000),
  ),
  gauge(
    'inbound.utilization',
    'The share of time for which the event loop was busy, from 0 to 1.',
    ofApp(({ utilization }) => utilization),
  ),
  gauge(
    'inbound.waiting',
    'Requests that the shedder is holding until they can begin.',
    ofApp(({ waiting }) => waiting),
  ),
  counter(
    'inbound.requests',
    'Requests that were served or shed, by priority. Only with inbound.shed.',
    ({ load }, report) => {
      for (const { name: priority, served, shed } of load?.priorities ?? []) {
        report(served, { priority, outcome: 'served' });
        report(shed, { priority, outcome: 'shed' });
      }
    },
  ),
];
