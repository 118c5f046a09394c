import { OUTCOMES, type OutcomeName } from '../../../engine/counters.js';
import type { Counts } from '../../snapshot/snapshot.js';
import { sum } from '../../sum.js';
import type { CommandRow } from '../view.js';
import { ago, count, counted } from './format.js';

/** The error share from which a command with a closed circuit counts as failing. */
export const FAILING_SHARE = 0.1;
const FAULTS = { failure: 'failed', timeout: 'timed out', rejected: 'rejected' } as const;
const ERRORS: OutcomeName[] = ['failure', 'timeout', 'rejected', 'shortCircuited'];
const OTHERS = OUTCOMES.filter((outcome) => !ERRORS.includes(outcome));

export type Tone = 'bad' | 'warn' | 'good' | 'quiet';

export interface Assessment {
  readonly label: string;
  readonly tone: Tone;
  /** Lower is worse. It changes seldom, so that rows stay where they are. */
  readonly rank: number;
}

/** The share of calls that got no real answer, whether or not a fallback hid it. */
export function errorShare(counts: Counts): number {
  const errors = sum(ERRORS, (outcome) => counts[outcome]);
  return errors / (errors + sum(OTHERS, (outcome) => counts[outcome]) || 1);
}

export function assess({
  state,
  forced,
  settings,
  partitions,
  recent,
  rate,
}: CommandRow): Assessment {
  if (forced === 'open') return { label: 'Forced open', tone: 'bad', rank: 0 };
  if (state !== 'closed' && settings.circuit?.observeOnly) {
    return { label: 'Would open', tone: 'warn', rank: 1 };
  }
  // An outage goes back and forth between these two, so they share a rank.
  if (state === 'open') return { label: 'Open', tone: 'bad', rank: 0 };
  if (state === 'half-open') return { label: 'Half-open', tone: 'warn', rank: 0 };
  if (forced === 'closed') return { label: 'Forced closed', tone: 'warn', rank: 1 };
  if (partitions?.open || partitions?.halfOpen)
    return { label: 'Partly open', tone: 'warn', rank: 1 };
  if (errorShare(recent) >= FAILING_SHARE) return { label: 'Failing', tone: 'warn', rank: 1 };
  const label = settings.circuit ? 'Closed' : 'No circuit';
  return { label, tone: rate > 0 ? 'good' : 'quiet', rank: 2 };
}

export function isUnhealthy(row: CommandRow): boolean {
  return assess(row).rank < 2;
}

/** Why a command is unhealthy, in a few phrases. */
export function reasons(row: CommandRow): string[] {
  const { state, forced, opened, replicas, partitions, recent, lastError, overdue } = row;
  const found: string[] = [];
  if (replicas.count > 1 && replicas.notClosed > 0) {
    found.push(`on ${replicas.notClosed} of ${replicas.count} replicas`);
  }
  if (forced) {
    found.push(`held ${forced} by a force`);
  } else if (state !== 'closed' && opened) {
    found.push(`opened ${ago(opened.age)}: ${opened.reason}`);
  } else if (partitions?.open || partitions?.halfOpen) {
    const troubled = partitions.open + partitions.halfOpen;
    found.push(`${count(troubled)} of ${counted(partitions.count, 'partition')} not closed`);
  } else {
    for (const [outcome, words] of Object.entries(FAULTS) as [OutcomeName, string][]) {
      if (recent[outcome]) found.push(`${count(recent[outcome])} ${words}`);
    }
  }
  if (lastError && (lastError.age < row.window || (state !== 'closed' && !forced))) {
    found.push(lastError.name);
  }
  if (overdue > 0) found.push(`${count(overdue)} overdue`);
  return found;
}
