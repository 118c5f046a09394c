import { defer, finalize, isObservable, type Observable } from 'rxjs';
import {
  Admission,
  Execution,
  type Command,
  type Invoke,
  type Operation,
  type Settle,
  type WorkingAttempt,
} from '../../engine/index.js';
import type { ReturnKind } from '../../options/command-options.js';
import { asPromise } from './as-promise.js';
import { callAsObservable } from './call-as-observable.js';
import { Hybrid } from './hybrid.js';

export interface UnknownMethod {
  readonly command: Command;
  readonly operation: Operation;
  /** The same, for a caller who is owed a Promise. */
  readonly promising: Operation;
  learn(kind: ReturnKind): void;
}

interface Probed {
  readonly source: Observable<unknown>;
  readonly attempt: WorkingAttempt;
}

/** A call whose answer is not known to be a Promise or an Observable until its body has run. */
export function callOfUnknownKind(
  method: UnknownMethod,
  receiver: unknown,
  args: unknown[],
): unknown {
  const { command, operation } = method;
  const learning: Invoke = (self, given, attempt) => {
    const result = operation.invoke(self, given, attempt);
    if (!(result instanceof Hybrid)) method.learn(isObservable(result) ? 'observable' : 'promise');
    return result;
  };
  const streamOf = (invoke: Invoke): Observable<unknown> =>
    callAsObservable(command, { ...operation, invoke }, receiver, args);

  let probing = true;
  let probed: Probed | undefined;
  let returnedPromise = false;
  const probe: Invoke = (self, given, attempt) => {
    const result = learning(self, given, attempt);
    returnedPromise = !isObservable(result);
    if (!probing || !isObservable(result)) return asPromise(result, attempt);
    probed = { source: result, attempt };
    return new Promise(() => {});
  };
  let settle!: [Settle, Settle];
  const promise = new Promise((...both) => (settle = both));
  const call = new Execution(
    command,
    { ...method.promising, invoke: probe },
    receiver,
    args,
    ...settle,
  );

  const startsAtOnce =
    command.plan.options.cache === false &&
    command.state === 'closed' &&
    Admission.isOpen(call, call.startedAt);
  if (!startsAtOnce) return new Hybrid(streamOf(learning), true);
  call.start();
  probing = false;
  if (returnedPromise) return promise;
  if (probed === undefined) {
    promise.catch(() => {});
    return new Hybrid(firstThen(promise, streamOf(learning)), false);
  }

  call.discard();
  const { source, attempt: probeAttempt } = probed;
  // The body has run and may have had effects, so the first subscription uses what it returned.
  let unused = true;
  const stream = streamOf((self, given, attempt) => {
    if (!unused) return learning(self, given, attempt);
    unused = false;
    attempt.interruption.onAbort((reason) => probeAttempt.interruption.abort(reason, undefined));
    return source.pipe(finalize(() => attempt.interruption.aborted || probeAttempt.end()));
  });
  return source instanceof Hybrid ? new Hybrid(stream, true) : stream;
}

function firstThen(first: Promise<unknown>, later: Observable<unknown>): Observable<unknown> {
  let subscriptions = 0;
  return defer(() => (subscriptions++ === 0 ? first : later));
}
