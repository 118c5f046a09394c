import { CallCancelledError } from '../../errors.js';
import { withoutStack } from '../errors/without-stack.js';
import type { Attempt } from './attempt.js';

/** What must not be sent twice: a POST or PATCH, or a stream, which can be read only once. */
export type WriteKind = 'post' | 'stream';

/** An attempt around some code, whose call could run that code again by a retry or a hedge. */
export interface WriteGuard {
  readonly attempt: Attempt;
  /** Its command, or one between it and the code, has `idempotent: true`. */
  readonly postsAreSafe: boolean;
  /** The code works for other callers too, so this attempt's rivals cannot stop it. */
  readonly isShared: boolean;
}

/** What an attempt leaves running may be a poller, which must not be held to that attempt for ever. */
const LONGEST_GUARD = 60_000;

/** A call that ended after one attempt has repeated nothing, unless another goes on with its body. */
function stillBinds({ attempt: { execution, startedAt } }: WriteGuard): boolean {
  if (!execution.ended) return true;
  const mayRepeat = execution.attempts > 1 || execution.isDiscarded;
  return mayRepeat && execution.command.engine.clock.now() < startedAt + LONGEST_GUARD;
}

function bindingOn(guards: readonly WriteGuard[] | undefined, kind: WriteKind): WriteGuard[] {
  return (
    guards?.filter((guard) => (kind === 'stream' || !guard.postsAreSafe) && stillBinds(guard)) ?? []
  );
}

/** The guards for this attempt's body. Most have none. */
export function guardsWithin(attempt: Attempt): readonly WriteGuard[] | undefined {
  const { retries, plan, writeGuards: outer } = attempt.execution;
  if (retries === undefined && (outer === undefined || !plan.isMarkedIdempotent)) return outer;
  const guards = outer?.filter(stillBinds) ?? [];
  if (retries !== undefined) guards.push({ attempt, postsAreSafe: false, isShared: false });
  return plan.isMarkedIdempotent
    ? guards.map((guard) => ({ ...guard, postsAreSafe: true }))
    : guards;
}

/**
 * Call this just before sending a write. No retry or hedge follows it in the calls around it. If a
 * rival attempt has written first, this one drops out, and this throws. Returns what to call if
 * the request certainly did not arrive.
 */
export function claimWrite(guards: readonly WriteGuard[] | undefined, kind: WriteKind): () => void {
  const binding = bindingOn(guards, kind);
  const beaten = binding.filter(({ attempt }) =>
    attempt.execution.retries!.hasRivalWriter(attempt),
  );
  const loser = beaten.find(({ isShared }) => !isShared)?.attempt;
  if (loser !== undefined) {
    const message = `${loser.command.key} dropped an attempt, since another has sent its write`;
    // It says `started`, or a fallback would take the write for one that is safe to repeat.
    const error = withoutStack(() =>
      Object.assign(new CallCancelledError(loser.command.key, true), { message }),
    );
    loser.execution.retries!.dropOut(loser, error, kind);
    throw error;
  }
  const releases = binding
    .filter((guard) => !beaten.includes(guard))
    .map(({ attempt }) => attempt.execution.retries!.noteWrite(attempt, kind));
  return () => releases.splice(0).forEach((release) => release());
}

/**
 * Work that others share cannot be stopped at its write, so until it ends, the rivals of the attempts
 * in it may read but not write. Returns what lifts that.
 */
export function reserveWrites(guards: readonly WriteGuard[] | undefined): () => void {
  const releases = bindingOn(guards, 'post')
    .filter(
      ({ attempt, isShared }) => isShared && !attempt.execution.retries!.hasRivalWriter(attempt),
    )
    .map(({ attempt }) => attempt.execution.retries!.noteWrite(attempt, 'reserved'));
  return () => releases.splice(0).forEach((release) => release());
}

/** The attempt around this code that a rival's reservation keeps from writing, if any. */
export function attemptBarredFromWriting(
  guards: readonly WriteGuard[] | undefined,
): Attempt | undefined {
  return (
    guards &&
    bindingOn(guards, 'post').find(({ attempt }) =>
      attempt.execution.retries!.isReservedAgainst(attempt),
    )?.attempt
  );
}
