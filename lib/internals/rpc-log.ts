import type { BaseRpcExceptionFilter } from '@nestjs/microservices';

interface ErrorLog {
  error(error: unknown, ...rest: unknown[]): void;
}

const logged = new WeakSet<object>();
const filtered = new WeakSet<ErrorLog>();

/**
 * Nest 12 logs an `RpcException` that leaves an event handler, and Nest 11 does not. This keeps it
 * from logging one that is in the log already. A filter could not, without outranking the app's own.
 */
export function markAsLogged(exception: object, Filter: typeof BaseRpcExceptionFilter): void {
  logged.add(exception);
  const log = Reflect.get(Filter, 'logger') as ErrorLog | undefined;
  if (log === undefined || filtered.has(log)) return;
  filtered.add(log);
  log.error = (error, ...rest) => {
    if (!logged.has(error as object))
      (Object.getPrototypeOf(log) as ErrorLog).error.call(log, error, ...rest);
  };
}
