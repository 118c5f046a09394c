import type { AsyncResource } from 'node:async_hooks';
import {
  Activity,
  Call,
  claimWrite,
  SharedWork,
  type Attempt,
  type Command,
  type InboundRequest,
  type Operation,
  type Settle,
} from '../../engine/index.js';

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

/**
 * The list method may POST, and cannot then be stopped for one caller's sake. So of a call's rival
 * attempts only one stays in the batch: one that is still wanted, if there is any.
 */
function dropRivals(calls: Call[]): void {
  const guarded = calls.filter(({ ended, scope }) => !ended && scope?.writeGuards !== undefined);
  const isAborted = ({ scope }: Call): number =>
    Number(scope!.writeGuards!.some(({ attempt }) => attempt.aborted));
  const claims: (() => void)[] = [];
  for (const call of guarded.toSorted((one, other) => isAborted(one) - isAborted(other))) {
    try {
      claims.push(claimWrite(call.scope!.writeGuards, 'post'));
    } catch {
      call.onHangUp();
    }
  }
  for (const giveBack of claims) giveBack();
}

/** The calls that one call of the list method answers. */
export class Batch {
  private readonly work: SharedWork;
  /** Each call, with its place in the list once that is sent. */
  private readonly places = new Map<Call, number>();

  constructor(
    private readonly plan: BatchPlan,
    request: InboundRequest | undefined,
  ) {
    this.work = new SharedWork(request, request !== undefined);
  }

  get size(): number {
    return this.places.size;
  }

  add(receiver: object, item: unknown, resolve: Settle, reject: Settle): void {
    const { command, operation } = this.plan;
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
    if (!call.enter()) return;
    const single = singleAttemptOf(call);
    // Its circuit hears of the batch once.
    if (single !== undefined) single.execution.isCounted = this.size === 0;
    this.places.set(call, NaN);
    this.work.join(call);
  }

  /** A call that has stopped waiting was told that it never started, so it is left out. */
  send(): void {
    const { command, listCommand, sharedContext } = this.plan;
    dropRivals([...this.places.keys()]);
    const calls = [...this.places.keys()].filter(({ ended }) => !ended);
    if (calls.length === 0) return;
    calls.forEach((call, place) => this.places.set(call, place));
    listCommand?.stats.count(Activity.batched, command.engine.clock.now(), calls.length);
    const items = calls.map(({ args }) => args[0]);
    (sharedContext ?? calls[0]!.context).runInAsyncScope(() => this.work.start(calls[0]!, items));
    // Such a body does nothing but wait, and the batch must learn when nobody is left.
    for (const call of calls) singleAttemptOf(call)?.onAbort((reason) => call.cancel(reason));
  }
}
