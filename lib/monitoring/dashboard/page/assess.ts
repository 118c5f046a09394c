import { OUTCOMES, type OutcomeName } from '../../../engine/counters.js';
import type { Counts } from '../../snapshot/snapshot.js';
import { sum } from '../../sum.js';
import type { CommandRow } from '../view.js';
import { errorText } from './causes.js';
import { ago, count, counted, remaining } from './format.js';

/** The error share from which a command with a closed circuit counts as failing. */
export const FAILING_SHARE = 0.1;
/** Fewer denied calls than this may be one user's mistake. */
const DENIED_CALLS = 3;
const FAULTS = { failure: 'failed', timeout: 'timed out', rejected: 'rejected' } as const;
const ERRORS: OutcomeName[] = ['failure', 'timeout', 'rejected', 'shortCircuited'];
const OTHERS = OUTCOMES.filter((outcome) => !ERRORS.includes(outcome));

export type Tone = 'bad' | 'warn' | 'good' | 'quiet';

/** Lower is worse. It changes seldom, so that rows stay where they are. */
export const Rank = { refusing: 0, degraded: 1, idle: 2, recovering: 3, healthy: 4 } as const;

export interface Assessment {
  readonly label: string;
  readonly tone: Tone;
  readonly rank: number;
}

/** The share of calls that got no real answer, whether or not a fallback hid it. */
export function errorShare(counts: Counts): number {
  const errors = sum(ERRORS, (outcome) => counts[outcome]);
  return errors / (errors + sum(OTHERS, (outcome) => counts[outcome]) || 1);
}

/** A 401 or 403 counts against no circuit. But when most calls get one, a credential has expired. */
function isDenied({ recent, lastError }: CommandRow): boolean {
  const ignored = recent.ignored ?? 0;
  const isMost = ignored >= DENIED_CALLS && ignored > 9 * (recent.success ?? 0);
  return isMost && (lastError?.cause === '401' || lastError?.cause === '403');
}

export function assess(row: CommandRow): Assessment {
  const { state, forced, settings, partitions, recent, recovered, active, rate } = row;
  const degraded = (label: string): Assessment => ({ label, tone: 'warn', rank: Rank.degraded });
  // A circuit rests half-open, or forced open, long after its last call.
  const rank = active > 0 || recent.shortCircuited ? Rank.refusing : Rank.idle;
  if (forced === 'open') return { label: 'Forced open', tone: 'bad', rank };
  if (state !== 'closed' && settings.circuit?.observeOnly) return degraded('Would open');
  if (state === 'open') return { label: 'Open', tone: 'bad', rank: Rank.refusing };
  if (state === 'half-open') return { label: 'Half-open', tone: 'warn', rank };
  if (forced === 'closed') return degraded('Forced closed');
  if (partitions?.open || partitions?.halfOpen) return degraded('Partly open');
  if (errorShare(recent) >= FAILING_SHARE) {
    return recovered
      ? { label: 'Recovering', tone: 'good', rank: Rank.recovering }
      : degraded('Failing');
  }
  if (isDenied(row)) return degraded('Denied');
  const label = settings.circuit ? 'Closed' : 'No circuit';
  return { label, tone: rate > 0 ? 'good' : 'quiet', rank: Rank.healthy };
}

export function isUnhealthy(row: CommandRow): boolean {
  return assess(row).rank < Rank.recovering;
}

/** The last error, unless it was a reply such as 404, which says nothing of a dependency's health. */
function lastFault({ lastError }: CommandRow): CommandRow['lastError'] {
  return /^4(?!08|29)\d\d$/.test(lastError?.cause ?? '') ? undefined : lastError;
}

/** Why a command is unhealthy, in a few phrases. */
function reasons(row: CommandRow): string[] {
  const { state, forced, opened, replicas, partitions, recent } = row;
  const lastError = isDenied(row) ? row.lastError : lastFault(row);
  const found: string[] = [];
  if (replicas.count > 1 && replicas.notClosed > 0) {
    found.push(`on ${replicas.notClosed} of ${replicas.count} replicas`);
  }
  if (forced) {
    found.push(`held ${forced}, ${remaining(row.forcedFor)}`);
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
    const cause = errorText(lastError);
    if (!found.some((phrase) => phrase.endsWith(cause))) found.push(cause);
  }
  if (isDenied(row)) found.push('check the credentials');
  return found;
}

/** All that there is to say about a command's state. None if it is healthy and left alone. */
export function notesOn(row: CommandRow): string[] {
  const notes = isUnhealthy(row) ? reasons(row) : [];
  if (assess(row).rank === Rank.recovering) notes.push('the errors have stopped');
  if (row.overdue > 0) notes.push(`${count(row.overdue)} overdue`);
  if (row.reconfigured) notes.push(`reconfigured, ${remaining(row.reconfiguredFor)}`);
  return notes;
}
