import type { AsyncResource } from 'node:async_hooks';
import {
  Activity,
  Call,
  claimWrite,
  Outcome,
  reserveWrites,
  SharedWork,
  type Attempt,
  type Command,
  type InboundRequest,
  type Operation,
  type Settle,
} from '../../engine/index.js';
import { CommandTimeoutError } from '../../errors.js';

/** A `@Batched` method's options, resolved. */
export interface BatchPlan {
  /** An internal command with no policies. Its operation calls the list method. */
  readonly command: Command;
  readonly operation: Operation;
  /** Present if the list method is protected. */
  readonly listCommand: Command | undefined;
  readonly window: number;
  readonly maxSize: number;
  /** Where an app-wide batch runs. Absent for the request scope. */
  readonly sharedContext: AsyncResource | undefined;
}

/** A result for one call alone, and not the list of its batch. */
export class OneResult {
  constructor(readonly value: unknown) {}
}

/** The attempt of the single method, if that is protected too. */
function singleAttemptOf({ parent }: Call): Attempt | undefined {
  return parent?.execution.operation.isBatched ? parent : undefined;
}

/** 0 if the attempts around the call still run. It grows with each that has ended, and more if it was aborted. */
function staleness({ scope }: Call): number {
  let sum = 0;
  for (const { attempt } of scope!.writeGuards!)
    if (!attempt.execution.retries!.running.has(attempt)) sum += attempt.aborted ? 2 : 1;
  return sum;
}

/**
 * The list method may POST, and cannot then be stopped for one caller's sake. So of a call's rival
 * attempts only one stays in the batch: one that is still wanted, if there is any.
 * Returns the others.
 */
function dropRivals(calls: Call[]): Call[] {
  const guarded = calls.filter(({ ended, scope }) => !ended && scope?.writeGuards !== undefined);
  const dropped: Call[] = [];
  const claims: (() => void)[] = [];
  for (const call of guarded.toSorted((one, other) => staleness(one) - staleness(other))) {
    try {
      claims.push(claimWrite(call.scope!.writeGuards, 'post'));
    } catch {
      call.dropOut();
      dropped.push(call);
    }
  }
  for (const giveBack of claims) giveBack();
  return dropped;
}

/** The calls that one call of the list method answers. */
export class Batch {
  private readonly work: SharedWork;
  /** Each call, with its place in the list once that is sent. */
  private readonly places = new Map<Call, number>();
  private readonly answers = new Map<Call, Promise<unknown>>();
  private endReservation: (() => void) | undefined = undefined;

  /** @param isForOneAttempt It serves nobody else, so its write can be refused like any other. */
  constructor(
    private readonly plan: BatchPlan,
    request: InboundRequest | undefined,
    private readonly isForOneAttempt: boolean,
  ) {
    this.work = new SharedWork(request, request !== undefined, (outcome, result, degraded) => {
      // After a timeout the list method runs on, and may yet write.
      const mayRunOn =
        degraded || outcome === Outcome.cancelled || result instanceof CommandTimeoutError;
      if (!mayRunOn) this.endReservation?.();
    });
  }

  get size(): number {
    return this.places.size;
  }

  add(receiver: object, item: unknown): Promise<unknown> {
    const { command, operation } = this.plan;
    let resolve!: Settle;
    let reject!: Settle;
    const answer = new Promise((...both) => ([resolve, reject] = both));
    const onResults = (results: unknown): void => {
      if (results instanceof OneResult) return resolve(results.value);
      const result = (results as unknown[])[this.places.get(call)!];
      if (!(result instanceof Error)) return resolve(result);
      // One item's error says nothing of the dependency's health.
      if (single !== undefined) single.execution.isCounted = false;
      call.noteEscape(result);
      reject(result);
    };
    const call: Call = new Call(command, operation, receiver, [item], onResults, reject);
    if (!call.enter()) return answer;
    const single = singleAttemptOf(call);
    // Its circuit hears of the batch once.
    if (single !== undefined) single.execution.isCounted = this.size === 0;
    this.places.set(call, NaN);
    this.answers.set(call, answer);
    this.work.join(call);
    return answer;
  }

  /** A call that has stopped waiting was told that it never started, so it is left out. */
  send(): void {
    const { command, listCommand, sharedContext } = this.plan;
    const joined = [...this.places.keys()];
    // An attempt that drops out, now or at its write, may no longer wait for its answer.
    for (const call of this.isForOneAttempt ? joined : dropRivals(joined))
      this.answers.get(call)!.catch(() => {});
    const calls = joined.filter(({ ended }) => !ended);
    if (calls.length === 0) return;
    calls.forEach((call, place) => this.places.set(call, place));
    listCommand?.stats.count(Activity.batched, command.engine.clock.now(), calls.length);
    const items = calls.map(({ args }) => args[0]);
    this.endReservation = reserveWrites(this.work.writeGuards);
    (sharedContext ?? calls[0]!.context).runInAsyncScope(() => this.work.start(calls[0]!, items));
    // Such a body does nothing but wait, and the batch must learn when nobody is left.
    for (const call of calls) singleAttemptOf(call)?.onAbort((reason) => call.cancel(reason));
  }
}
