import { HttpException } from '@nestjs/common';
import {
  requestScope,
  scopes,
  withoutCredentials,
  type Engine,
  type Scope,
} from '../../engine/index.js';
import { ResilienceError } from '../../errors.js';
import type { RouteStep } from '../../internals/route-hooks.js';
import type { ModuleSettings } from '../../options/module-settings.js';
import {
  deadlineOf,
  forbidCachingIf,
  forbidCachingIfAnyFallback,
  httpCallerOf,
  isAnswered,
  isClosed,
  setRetryAfter,
  type RawResponse,
} from './http-response.js';
import { ServedRequest } from './served-request.js';
import { errorText } from './transport-errors.js';

const KEPT = Symbol('breakwater request');

/** Node's request, or Fastify's, which holds it as `raw`. */
interface Carrier {
  readonly raw?: Carrier;
  [KEPT]?: HttpRequest;
}

/** One HTTP request, from its arrival to the end of its response. */
export class HttpRequest extends ServedRequest {
  /** Missing with `context: false`. */
  readonly scope: Scope | undefined;
  /** When its sender stops waiting, or Infinity. */
  readonly deadline: number;
  private degraded: boolean = false;
  private runningSteps: number = 0;

  constructor(
    request: object,
    private readonly response: RawResponse,
    engine: Engine,
    { inbound }: ModuleSettings,
  ) {
    super(request);
    (response.req as Carrier)[KEPT] = this;
    this.deadline = deadlineOf(response, inbound, engine.clock);
    this.scope = engine.carriesContext
      ? requestScope(this, httpCallerOf(this, response, inbound, this.deadline))
      : undefined;
    if (!engine.carriesContext) forbidCachingIfAnyFallback(response, engine);
  }

  /** The one that was made for the platform's request, if any. */
  static of(request: object | undefined): HttpRequest | undefined {
    const carrier: Carrier | undefined = request;
    return carrier?.[KEPT] ?? carrier?.raw?.[KEPT];
  }

  /** A handler with `@Res()` may return long before it replies, and any may outlast a hang-up. */
  get isOver(): boolean {
    return isAnswered(this.response) || (this.runningSteps === 0 && isClosed(this.response));
  }

  /**
   * Runs a route or one of Nest's middleware in the scope. Earlier middleware may have lost it, or
   * gone on from a pooled connection's callback, in the scope of another request.
   */
  runStep(step: RouteStep, request: object, response: object, next: () => void): unknown {
    const { scope } = this;
    this.runningSteps++;
    const result =
      scope === undefined || scopes.getStore() === scope
        ? step(request, response, next)
        : scopes.run(scope, step, request, response, next);
    const end = (): void => {
      this.runningSteps--;
      if (this.isOver) this.forgetValues();
    };
    result.then(end, end);
    return result;
  }

  override get isAwaited(): boolean {
    return !this.response.headersSent && !this.isOver;
  }

  markDegraded(): void {
    if (this.degraded) return;
    this.degraded = true;
    forbidCachingIf(this.response, () => true);
  }

  /** Gives the error as filters should see it, and sets the headers that go with it. */
  mapError(thrown: unknown): unknown {
    const error = withoutCredentials(thrown);
    setRetryAfter(this.response, error);
    return error;
  }

  protected passOn(thrown: unknown, fail: (error: unknown) => void): void {
    const error = this.mapError(thrown);
    // Once an event stream has begun, Nest sends the error's own message, which names the command.
    if (error instanceof ResilienceError && this.response.headersSent)
      fail(new HttpException(errorText(error), error.getStatus()));
    else fail(error);
  }
}
