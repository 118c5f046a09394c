import {
  HttpStatus,
  ServiceUnavailableException,
  type CallHandler,
  type ExecutionContext,
  type NestInterceptor,
  type Type,
} from '@nestjs/common';
import { REDIRECT_METADATA } from '@nestjs/common/constants.js';
import { MetadataScanner } from '@nestjs/core';
import { catchError, of, tap, throwError, type Observable } from 'rxjs';
import { scopes } from '../../engine/index.js';
import { addInterceptor } from './add-interceptor.js';
import { isClassDefaultValue } from './class-default-values.js';
import { handlerOf, traitsOf } from './handler-traits.js';

const READS = ['GET', 'HEAD', 'OPTIONS'];

interface Reply {
  status(code: number): unknown;
  header(name: string, value: string): unknown;
}

/** A class default's value, thrown so that no caller can take a failed write for a success. */
export class FailedWrite extends ServiceUnavailableException {
  readonly #value: unknown;

  constructor(value: unknown) {
    super();
    this.#value = value;
  }

  get value(): unknown {
    return this.#value;
  }
}

/**
 * Sends a class default's value as the body of a 503, through the handler's other interceptors as
 * usual. That is the handler's own class default, or a service's that the handler just returned.
 */
export const failedWriteInterceptor: NestInterceptor = {
  intercept(context: ExecutionContext, next: CallHandler): Observable<unknown> {
    const isHttp = context.getType() === 'http';
    const http = context.switchToHttp();
    // A read can share its handler, or its chain of fallbacks, with a write.
    const isRead = isHttp && READS.includes(http.getRequest<{ method: string }>().method);
    const request = isRead ? undefined : scopes.getStore()?.request;
    const replies = next.handle().pipe(
      tap((value) => {
        if (isClassDefaultValue(value, request)) throw new FailedWrite(value);
      }),
    );
    // A redirect would replace the status.
    if (!isHttp || Reflect.hasMetadata(REDIRECT_METADATA, context.getHandler())) return replies;
    return replies.pipe(
      catchError((error: unknown) => {
        if (!(error instanceof FailedWrite)) return throwError(() => error);
        const reply = http.getResponse<Reply>();
        if (!isRead) reply.status(HttpStatus.SERVICE_UNAVAILABLE);
        reply.header('Cache-Control', 'no-store');
        return of(error.value);
      }),
    );
  },
};

/** Guards each handler of a write in a class, protected or not, whose value becomes the reply. */
export function guardWriteHandlers(type: Type): void {
  for (const name of new MetadataScanner().getAllMethodNames(type.prototype as object)) {
    const { handlesWrite, ownsResponse } = traitsOf(type, name);
    if (handlesWrite && !ownsResponse)
      addInterceptor(handlerOf(type, name), failedWriteInterceptor, 'innermost');
  }
}
