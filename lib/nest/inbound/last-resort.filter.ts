import { Catch, type ArgumentsHost, type ExceptionFilter, type Type } from '@nestjs/common';
import { BaseExceptionFilter, HttpAdapterHost } from '@nestjs/core';
import { throwError } from 'rxjs';
import { withoutCredentials } from '../../engine/index.js';
import { ResilienceError } from '../../errors.js';
import { rawResponseOf, setRetryAfter } from './http-response.js';
import { errorPayload, sendToSocket } from './transport-errors.js';

/** Nest picks a filter with `instanceof`. */
function errorsThat(matches: (error: unknown) => boolean): Type {
  return { [Symbol.hasInstance]: matches } as unknown as Type;
}

/**
 * For errors that pass no interceptor: those of guards, middleware and field resolvers. It ranks
 * below all of the application's filters, so it takes only the place of Nest's default.
 */
@Catch(errorsThat((error) => withoutCredentials(error) instanceof ResilienceError))
export class LastResortFilter implements ExceptionFilter {
  constructor(private readonly adapters: HttpAdapterHost) {}

  catch(thrown: unknown, host: ArgumentsHost): unknown {
    const error = withoutCredentials(thrown) as ResilienceError;
    const type = host.getType();
    if (type === 'rpc') return throwError(() => errorPayload(error, host));
    if (type === 'ws') return sendToSocket(error, host);
    const response = type === 'http' ? rawResponseOf(host.getArgByIndex(1)) : undefined;
    if (response === undefined) throw error;
    setRetryAfter(response, error);
    return new BaseExceptionFilter(this.adapters.httpAdapter).catch(error, host);
  }
}

/** For a place that outranks the global filters: it takes only what Nest must not log. */
@Catch(errorsThat((error) => withoutCredentials(error) !== error))
export class CredentialsFilter extends LastResortFilter {}
