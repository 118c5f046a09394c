import {
  Injectable,
  type CallHandler,
  type ExecutionContext,
  type NestInterceptor,
} from '@nestjs/common';
import { catchError, throwError, type Observable } from 'rxjs';
import { Engine, requestScope, withoutCredentials } from '../../engine/index.js';
import { isPlainRoute } from '../../internals/route-hooks.js';
import { ModuleSettings } from '../../options/module-settings.js';
import { awaitedAtShutdown } from '../../shutdown/awaited-at-shutdown.js';
import { HttpRequest } from './http-request.js';
import { rawResponseOf, type RawResponse } from './http-response.js';
import { Message } from './message.js';
import { declaredPriority } from './priority/priority.decorator.js';

/** A message may pass both the global interceptor and its handler's own. */
const intercepted = new WeakSet<ExecutionContext>();

/** Replaces an axios error, which holds the request's headers, with a `RemoteCallError`. */
export const HIDE_CREDENTIALS = {
  intercept: (_context: ExecutionContext, next: CallHandler): Observable<unknown> =>
    next.handle().pipe(catchError((error: unknown) => throwError(() => withoutCredentials(error)))),
};

/**
 * Opens the scope of a message, and turns errors into what the caller's transport expects. Of HTTP
 * routes only event streams pass it: `HttpEntry` serves the rest.
 */
@Injectable()
export class ResilienceInterceptor implements NestInterceptor {
  constructor(
    private readonly engine: Engine,
    private readonly settings: ModuleSettings,
  ) {}

  /** Whether `HttpEntry` does its work for this handler. */
  isNeedlessOn(handler: object): boolean {
    return this.settings.interceptor && isPlainRoute(handler);
  }

  intercept(context: ExecutionContext, next: CallHandler): Observable<unknown> {
    const type = context.getType();
    const response = type === 'http' ? rawResponseOf(context.getArgByIndex(1)) : undefined;
    if (response !== undefined) return this.serveHttp(context, response, next);
    if (type === 'rpc' || type === 'ws') return this.serveMessage(context, next);
    // For GraphQL, the rest happens around the schema's resolvers.
    return HIDE_CREDENTIALS.intercept(context, next);
  }

  private serveHttp(
    context: ExecutionContext,
    response: RawResponse,
    next: CallHandler,
  ): Observable<unknown> {
    const { engine, settings } = this;
    const request =
      HttpRequest.of(response.req) ??
      new HttpRequest(context.getArgByIndex(0), response, engine, settings);
    return request.serve(next, request.scope);
  }

  private serveMessage(context: ExecutionContext, next: CallHandler): Observable<unknown> {
    if (intercepted.has(context)) return next.handle();
    intercepted.add(context);
    const { engine, settings } = this;
    const message = new Message(context);
    message.priority = declaredPriority(context.getClass(), context.getHandler()) ?? 'normal';
    const caller = message.callerFor(settings.inbound, engine.clock);
    const scope = engine.carriesContext ? requestScope(message, caller) : undefined;
    return awaitedAtShutdown(engine, message.serve(next, scope));
  }
}
