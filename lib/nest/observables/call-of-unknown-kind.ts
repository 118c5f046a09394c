import {
  defer,
  finalize,
  from,
  isObservable,
  mergeMap,
  type Observable,
  type ObservableInput,
} from 'rxjs';
import {
  Call,
  type Attempt,
  type Command,
  type Invoke,
  type Operation,
  type Settle,
} from '../../engine/index.js';
import type { ReturnKind } from '../../options/command-options.js';
import { asPromise } from './as-promise.js';
import { callAsObservable } from './call-as-observable.js';
import { Hybrid } from './hybrid.js';
import { valuesOf } from './outlet.js';

export interface UnknownMethod {
  readonly command: Command;
  readonly operation: Operation;
  learn(kind: ReturnKind): void;
}

/** An Observable that a body or a fallback gave, and that nobody has subscribed to yet. */
class Unsubscribed {
  private isTaken: boolean = false;

  /** @param attempt The one whose body gave it. Absent for a fallback. */
  constructor(
    readonly source: Observable<unknown>,
    readonly attempt?: Attempt,
  ) {}

  /** The body has run and may have had effects, so the first subscription uses what it returned. */
  inPlaceOf(invoke: Invoke): Invoke {
    return (receiver, args, attempt) => {
      if (this.isTaken) return invoke(receiver, args, attempt);
      this.isTaken = true;
      const first = this.attempt!;
      attempt.execution.retries?.inheritWrites(first.execution);
      attempt.onAbort((reason) => first.abort(reason));
      return this.source.pipe(finalize(() => attempt.aborted || first.end()));
    };
  }
}

/** A call whose answer is not known to be a Promise or an Observable until its body has run. */
export function callOfUnknownKind(
  method: UnknownMethod,
  receiver: unknown,
  args: unknown[],
): unknown {
  if (method.command.hasRoom) return findOut(method, receiver, args);
  // The body would not run at once, so what the caller does with the answer says more, and sooner.
  let answer: unknown;
  const lazy = callAsObservable(method.command, method.operation, receiver, args);
  const hybrid: Hybrid<unknown> = new Hybrid(
    defer(() => (answer as ObservableInput<unknown> | undefined) ?? lazy),
  );
  void Promise.resolve().then(() => {
    if (hybrid.isUsed) return;
    answer = findOut(method, receiver, args);
    if (answer instanceof Promise) answer.catch(() => {});
  });
  return hybrid;
}

/**
 * Starts the call at once, as a Promise must. If the body gives an Observable, that call is
 * discarded, and each subscription makes a real one.
 */
function findOut(method: UnknownMethod, receiver: unknown, args: unknown[]): unknown {
  const { command, operation } = method;
  const { invoke, fallback, fallbackAsError } = operation;
  let gave: Unsubscribed | 'promise' | undefined;
  const probe = operation.with({
    invoke: (self, given, attempt) => {
      const result = invoke(self, given, attempt);
      // Another call of unknown kind says nothing yet.
      if (!(result instanceof Hybrid))
        method.learn(isObservable(result) ? 'observable' : 'promise');
      gave = isObservable(result) ? new Unsubscribed(result, attempt) : 'promise';
      if (gave === 'promise') return result;
      attempt.execution.discard(attempt, gave);
      return new Promise(() => {});
    },
    fallback:
      fallback &&
      ((self, given, error, call) => {
        const result = fallback(self, given, error, call);
        const staysLazy = isObservable(result) && gave !== 'promise' && !fallbackAsError;
        return staysLazy ? new Unsubscribed(result) : asPromise(result);
      }),
  });
  let settle!: [Settle, Settle];
  const promise = new Promise((...both) => (settle = both));
  const call = new Call(command, probe, receiver, args, ...settle);
  call.start()?.run();
  if (gave === 'promise') return promise;

  const streamOf = (lazy: Unsubscribed): Observable<unknown> =>
    lazy.attempt === undefined
      ? lazy.source
      : callAsObservable(
          command,
          operation.with({ invoke: lazy.inPlaceOf(invoke) }),
          receiver,
          args,
        );
  if (gave !== undefined)
    return gave.source instanceof Hybrid ? new Hybrid(streamOf(gave)) : streamOf(gave);

  // The body has not run yet, or never will. Nobody may ever look at the answer.
  promise.catch(() => {});
  const first = from(promise).pipe(
    mergeMap((result) => (result instanceof Unsubscribed ? streamOf(result) : valuesOf(result))),
    finalize(() => call.cancel()),
  );
  let subscriptions = 0;
  return new Hybrid(
    defer(() =>
      subscriptions++ === 0 ? first : callAsObservable(command, operation, receiver, args),
    ),
  );
}
