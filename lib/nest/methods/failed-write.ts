import {
  HttpStatus,
  ServiceUnavailableException,
  type CallHandler,
  type ExecutionContext,
  type NestInterceptor,
} from '@nestjs/common';
import { REDIRECT_METADATA } from '@nestjs/common/constants.js';
import { catchError, of, throwError, type Observable } from 'rxjs';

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

/** Sends that value as the body of a 503, through the handler's other interceptors as usual. */
export const failedWriteInterceptor: NestInterceptor = {
  intercept(context: ExecutionContext, next: CallHandler): Observable<unknown> {
    // A redirect would replace the status.
    if (
      context.getType() !== 'http' ||
      Reflect.hasMetadata(REDIRECT_METADATA, context.getHandler())
    )
      return next.handle();
    return next.handle().pipe(
      catchError((error: unknown) => {
        if (!(error instanceof FailedWrite)) return throwError(() => error);
        const reply = context.switchToHttp().getResponse<Reply>();
        const { method } = context.switchToHttp().getRequest<{ method: string }>();
        // A read can share its handler, or its chain of fallbacks, with a write.
        if (!READS.includes(method)) reply.status(HttpStatus.SERVICE_UNAVAILABLE);
        reply.header('Cache-Control', 'no-store');
        return of(error.value);
      }),
    );
  },
};
