/* oxlint-disable typescript/no-explicit-any -- the method's own return type says what comes back */
import { isAsyncFunction } from 'node:util/types';
import type { Observable } from 'rxjs';
import { logger } from '../../nest/logger.js';
import type { ProtectedMethod } from '../../nest/methods/protected-method.js';
import type { Binding, Method } from '../../nest/methods/runtime-slot.js';
import { bodyOf } from './build-request.js';
import { holdErrorsOf } from './encode-body.js';
import type { Route } from './route.js';

/** One run of a client method's body. */
interface BodyRun {
  readonly body: ClientBody;
  readonly receiver: object;
  readonly args: unknown[];
  /** What its latest `remote()` gave. */
  answer: unknown;
}

/** A promise that shows whether anybody waits for it, which `await` hides on a plain one. */
class WatchedPromise<T> extends Promise<T> {
  isUsed: boolean = false;

  // oxlint-disable-next-line unicorn/no-thenable -- it is a promise
  override then<A = T, B = never>(
    onValue?: ((value: T) => A | PromiseLike<A>) | null,
    onError?: ((error: any) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    this.isUsed = true;
    return super.then(onValue, onError);
  }
}

function waitedForAnswer({ answer }: BodyRun): boolean {
  return answer instanceof WatchedPromise ? answer.isUsed : answer !== undefined;
}

/** The body that is running now. It is set only until that body's first `await`. */
let current: BodyRun | undefined = undefined;

/** Runs a client method's body once, as ordinary code in which `remote()` is the protected call. */
export class ClientBody implements Binding {
  private readonly isAsync: boolean;
  private warnedOfDefault: boolean = false;

  /** @param count How many parameters the method declares. */
  constructor(
    private readonly name: string,
    private readonly body: Method,
    private readonly count: number,
    private readonly route: Route,
    private readonly request: ProtectedMethod,
  ) {
    this.isAsync = isAsyncFunction(body);
  }

  call(receiver: object, args: unknown[]): unknown {
    const outer = current;
    const run: BodyRun = (current = { body: this, receiver, args, answer: undefined });
    try {
      const result = this.body.apply(receiver, args);
      if (result === undefined) return this.answerForNothing(run);
      if (result === run.answer || !(result instanceof Promise)) return result;
      return result.then((value) =>
        value === undefined && !waitedForAnswer(run) ? this.answerForNothing(run) : value,
      );
    } catch (error) {
      // Nobody is left to hear how a request that is under way ends.
      if (run.answer instanceof Promise) run.answer.catch(() => {});
      return this.request.fail(error);
    } finally {
      current = outer;
    }
  }

  send(run: BodyRun, given: unknown[]): unknown {
    const { name, count } = this;
    if (given.length > 0 && given.length !== count)
      throw new TypeError(
        `${name} declares ${count} parameter(s) but gives remote() ${given.length}; give it all of them, or none`,
      );
    if (given.length === 0) this.warnOfUnseenDefault(run.args);
    const args = given.length > 0 ? given : run.args;
    holdErrorsOf(bodyOf(this.route, args));
    // Interceptors and header functions run inside, and are no part of this body.
    current = undefined;
    try {
      const answer = this.request.call(run.receiver, args);
      const isWatched = this.isAsync && answer instanceof Promise;
      return (run.answer = isWatched ? WatchedPromise.resolve(answer) : answer);
    } finally {
      current = run;
    }
  }

  /** A body that only calls `remote()` gives its result. One that does not even do that is a mistake. */
  private answerForNothing({ answer }: BodyRun): unknown {
    if (answer !== undefined) return answer;
    throw new TypeError(
      `${this.name} sent no request and returned nothing; its body must return remote(...)`,
    );
  }

  /** A function's `length` stops at its first default value, which only the body can see. */
  private warnOfUnseenDefault(args: unknown[]): void {
    const { length } = this.body;
    if (length >= this.count || args[length] !== undefined || this.warnedOfDefault) return;
    this.warnedOfDefault = true;
    logger.warn(
      `${this.name}: remote() with no arguments cannot send a parameter's default value; give it all the parameters`,
    );
  }
}

/**
 * Makes the request of the client method that calls it, with its retries and its fallback. It sends
 * the method's own arguments, or as many others in their place, and must come before any `await`.
 * It gives a Promise or an Observable, as the method declares.
 */
export function remote<T = any>(...args: unknown[]): Promise<Awaited<T>> & Observable<T> {
  if (current === undefined)
    throw new Error(
      'remote() was run outside a client method, so no request was sent. It must come before any await, in a method with a route decorator, in a @ResilientClient class that Nest creates as a provider, in an app that imports ResilienceModule. A client is not ready while a forRootAsync or forFeatureAsync factory runs',
    );
  return current.body.send(current, args) as Promise<Awaited<T>> & Observable<T>;
}
