import type { JSX } from 'preact';
import { COUNTERS, type CounterName } from '../../../engine/counters.js';
import type { GroupSnapshot } from '../../snapshot/snapshot.js';
import type { CommandDetail, CommandRow, OptionRow } from '../view.js';
import { assess } from './assess.js';
import { causeText, errorText } from './causes.js';
import { ago, count, rate, remaining, span } from './format.js';
import { Badge, Errors, Figure, latencyAt, Name, Section, Table } from './parts.js';

const COUNTER_LABELS: Record<CounterName, string> = {
  success: 'Succeeded',
  failure: 'Failed',
  timeout: 'Timed out',
  shortCircuited: 'Short-circuited',
  rejected: 'Rejected',
  ignored: 'Ignored errors',
  cancelled: 'Cancelled',
  cacheHit: 'From cache',
  fallbackSuccess: 'Fallbacks that answered',
  fallbackFailure: 'Fallbacks that failed',
  fallbackMissing: 'Errors with no fallback',
  fallbackRejected: 'Fallbacks over the limit',
  attempts: 'Attempts',
  retries: 'Retries',
  hedges: 'Hedges',
  failovers: 'Failovers',
  overBudget: 'Repeats over the budget',
  slowCalls: 'Slow calls',
  rateLimited: 'Over the rate limit',
  staleServed: 'Stale values served',
  batched: 'Calls batched',
  chaosInjected: 'Faults injected',
  wouldRefuse: 'Would have been refused',
};
const POINTS = ['mean', 'p50', 'p90', 'p99', 'max'] as const;

interface Props {
  readonly detail: CommandDetail;
}

export function Now({
  row,
  group,
}: {
  row: CommandRow;
  group: GroupSnapshot | undefined;
}): JSX.Element {
  const { partitions, cacheSize, lastError } = row;
  return (
    <dl class="figures">
      <Figure label="Calls/s">{rate(row.rate)}</Figure>
      <Figure label="Errors">
        <Errors among={row.recent} />
      </Figure>
      <Figure label="Running">{count(row.active)}</Figure>
      <Figure label="Queued">{count(row.queued)}</Figure>
      <Figure label="Overdue">{count(row.overdue)}</Figure>
      {group && row.settings.bulkhead && !partitions && (
        <Figure label={group.adaptive ? 'Adaptive limit' : 'Limit'}>{count(group.limit)}</Figure>
      )}
      {partitions && (
        <Figure label="Partitions">
          {count(partitions.count)}{' '}
          <small>{`${partitions.open} open, ${partitions.halfOpen} half-open`}</small>
        </Figure>
      )}
      {cacheSize !== undefined && <Figure label="Cached values">{count(cacheSize)}</Figure>}
      {lastError && (
        <Figure label="Last error">
          {errorText(lastError)}{' '}
          <small>
            {lastError.cause && `${lastError.name}, `}
            {ago(lastError.age)}
          </small>
        </Figure>
      )}
    </dl>
  );
}

export function ByReplica({ detail }: Props): JSX.Element {
  const replicas = detail.replicas.toSorted(
    (a, b) => assess(a.row).rank - assess(b.row).rank || a.name.localeCompare(b.name),
  );
  return (
    <Section title="By replica">
      <Table
        head={['Replica', 'Circuit', 'Calls/s', 'Errors', 'p99']}
        rows={replicas.map(({ name, row }) => [
          name,
          <Badge {...assess(row)} />,
          rate(row.rate),
          <Errors among={row.recent} />,
          latencyAt(row, 'p99'),
        ])}
      />
    </Section>
  );
}

export function Causes({ detail }: Props): JSX.Element | null {
  const causes = Object.entries(detail.causes).toSorted(([, a], [, b]) => b - a);
  if (causes.length === 0) return null;
  return (
    <Section title="Errors by cause">
      <Table
        head={['Cause', 'Since the start']}
        rows={causes.map(([cause, calls]) => [causeText(cause), count(calls)])}
      />
    </Section>
  );
}

export function Changes({ detail }: Props): JSX.Element {
  return (
    <Section title="State changes">
      {detail.changes.length === 0 && <p class="muted">None since the start.</p>}
      <ol class="changes">
        {detail.changes.map(({ age, to, reason, partitioned, replica }) => (
          <li>
            <span class="muted">{ago(age)}</span>
            <b>{to}</b>
            <span>
              {reason}
              <span class="muted">
                {partitioned && ' in a partition'}
                {replica && ` on ${replica}`}
              </span>
            </span>
          </li>
        ))}
      </ol>
    </Section>
  );
}

export function Latencies({ detail }: Props): JSX.Element {
  const line = (name: string, latency: CommandRow['latency']): string[] => [
    name,
    ...POINTS.map((point) => latencyAt({ latency }, point)),
  ];
  return (
    <Section title="Latency">
      <Table
        head={['Last minute', ...POINTS]}
        rows={[line('Running', detail.row.latency), line('With waiting', detail.totalLatency)]}
      />
    </Section>
  );
}

export function Counters({ detail: { row, totals } }: Props): JSX.Element {
  return (
    <Section title="Counts">
      <Table
        head={['Calls', `Last ${span(row.window)}`, 'Since the start']}
        rows={COUNTERS.filter((name) => name === 'success' || totals[name]).map((name) => [
          COUNTER_LABELS[name],
          count(row.recent[name]),
          count(totals[name]),
        ])}
      />
    </Section>
  );
}

export function ChangeNote({ change }: OptionRow): JSX.Element | null {
  return change ? (
    <small>{`originally ${change.original}, ${remaining(change.left)}`}</small>
  ) : null;
}

export function Options({ detail }: Props): JSX.Element {
  return (
    <Section title="Effective options">
      {detail.options.length === 0 ? (
        <p class="muted">Only other replicas have this command.</p>
      ) : (
        <Table
          head={['Option', 'Value']}
          rows={detail.options.map((option) => [
            <code>
              <Name text={option.path} />
            </code>,
            <>
              {option.change && <Badge tone="warn" label="changed" />} {option.value}{' '}
              <ChangeNote {...option} />
            </>,
          ])}
        />
      )}
    </Section>
  );
}
