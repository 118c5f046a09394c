import {
  Injectable,
  type CallHandler,
  type ExecutionContext,
  type NestInterceptor,
} from '@nestjs/common';
import { catchError, throwError, type Observable } from 'rxjs';
import { requestScope, Engine, withoutCredentials } from '../../engine/index.js';
import { ModuleSettings } from '../../options/module-settings.js';
import { HttpRequest } from './http-request.js';
import {
  forbidCachingIfAnyFallback,
  httpCallerOf,
  rawResponseOf,
  type RawResponse,
} from './http-response.js';
import { Message } from './message.js';

/** A message may pass both the global interceptor and its handler's own. */
const intercepted = new WeakSet<ExecutionContext>();

/** Opens the request scope, and turns errors into what the caller's transport expects. */
@Injectable()
export class ResilienceInterceptor implements NestInterceptor {
  constructor(
    private readonly engine: Engine,
    private readonly settings: ModuleSettings,
  ) {}

  intercept(context: ExecutionContext, next: CallHandler): Observable<unknown> {
    const type = context.getType();
    const response = type === 'http' ? rawResponseOf(context.getArgByIndex(1)) : undefined;
    if (response !== undefined) return this.serveHttp(context, response, next);
    if (type === 'rpc' || type === 'ws') return this.serveMessage(context, next);
    // For GraphQL, the rest happens around the schema's resolvers.
    return next
      .handle()
      .pipe(catchError((error: unknown) => throwError(() => withoutCredentials(error))));
  }

  private serveHttp(
    context: ExecutionContext,
    response: RawResponse,
    next: CallHandler,
  ): Observable<unknown> {
    const { engine, settings } = this;
    const request = new HttpRequest(context.getArgByIndex(0), response);
    if (!engine.carriesContext) {
      forbidCachingIfAnyFallback(response, engine);
      return request.serve(next, undefined);
    }
    const caller = httpCallerOf(request, response, settings.inbound, engine.clock);
    return request.serve(next, requestScope(request, caller));
  }

  private serveMessage(context: ExecutionContext, next: CallHandler): Observable<unknown> {
    if (intercepted.has(context)) return next.handle();
    intercepted.add(context);
    const { engine, settings } = this;
    const message = new Message(context);
    const caller = message.callerFor(settings.inbound, engine.clock);
    return message.serve(next, engine.carriesContext ? requestScope(message, caller) : undefined);
  }
}
