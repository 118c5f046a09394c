import {
  Injectable,
  type CallHandler,
  type ExecutionContext,
  type NestInterceptor,
} from '@nestjs/common';
import { Observable } from 'rxjs';
import { Engine } from '../../engine/engine.js';
import { withoutCredentials } from '../../engine/escaped-errors.js';
import { Scope, scopes } from '../../engine/scope.js';
import { CircuitOpenError, RateLimitedError } from '../../errors.js';
import { ModuleSettings } from '../../options/module-settings.js';
import { HttpRequest } from './http-request.js';

/** Opens the request scope, and turns errors into what the caller's transport expects. */
@Injectable()
export class ResilienceInterceptor implements NestInterceptor {
  constructor(
    private readonly engine: Engine,
    private readonly settings: ModuleSettings,
  ) {}

  intercept(context: ExecutionContext, next: CallHandler): Observable<unknown> {
    if (context.getType() !== 'http') return next.handle();
    const { engine } = this;
    const request = new HttpRequest(context.getArgByIndex(1));
    const caller = request.watchCaller(context.getArgByIndex(0), this.settings.inbound, () =>
      engine.clock.now(),
    );
    const fallbacksBefore = engine.fallbacksStarted;
    const handled = engine.carriesContext
      ? scopes.run(new Scope(undefined, undefined, undefined, request, caller), () => next.handle())
      : next.handle();

    return new Observable((subscriber) =>
      handled.subscribe({
        next: (value) => {
          // Without a context, any fallback that ran meanwhile may have been this request's.
          const degraded = engine.carriesContext
            ? request.degraded
            : engine.fallbacksStarted > fallbacksBefore;
          if (degraded) request.markDegraded();
          subscriber.next(value);
        },
        error: (error: unknown) => {
          if (error instanceof CircuitOpenError || error instanceof RateLimitedError) {
            request.setHeader(
              'Retry-After',
              String(Math.max(1, Math.ceil(error.retryAfter / 1000))),
            );
          }
          subscriber.error(withoutCredentials(error));
        },
        complete: () => subscriber.complete(),
      }),
    );
  }
}
