import { Catch, type ArgumentsHost, type ExceptionFilter, type Type } from '@nestjs/common';
import { ApplicationConfig, BaseExceptionFilter, HttpAdapterHost } from '@nestjs/core';
import { throwError } from 'rxjs';
import { withoutCredentials } from '../../engine/escaped-errors.js';
import { ResilienceError } from '../../errors.js';
import { rawResponseOf, setRetryAfter } from './http-response.js';
import { errorPayload } from './transport-errors.js';

/** Nest picks a filter with `instanceof`. */
const OurErrors = {
  [Symbol.hasInstance]: (error: unknown) => withoutCredentials(error) instanceof ResilienceError,
} as unknown as Type;

/**
 * For errors that pass no interceptor: those of guards, middleware and field resolvers. It ranks
 * below all of the application's filters, so it takes only the place of Nest's default.
 */
@Catch(OurErrors)
export class LastResortFilter implements ExceptionFilter {
  constructor(
    config: ApplicationConfig,
    private readonly adapters: HttpAdapterHost,
  ) {
    // Nest tries the last filter first, and adds the application's own after this.
    config.addGlobalFilter(this);
  }

  catch(thrown: unknown, host: ArgumentsHost): unknown {
    const error = withoutCredentials(thrown) as ResilienceError;
    const type = host.getType();
    if (type === 'rpc') return throwError(() => errorPayload(error, host));
    const response = type === 'http' ? rawResponseOf(host.getArgByIndex(1)) : undefined;
    if (response === undefined) throw error;
    setRetryAfter(response, error);
    return new BaseExceptionFilter(this.adapters.httpAdapter).catch(error, host);
  }
}
