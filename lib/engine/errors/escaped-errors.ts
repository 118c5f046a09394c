import type { AxiosError } from 'axios';
import { inspect } from 'node:util';
import { RemoteCallError } from '../../errors.js';
import { describeError } from './describe-error.js';

const escapedFrom = new WeakMap<object, string>();

function inspectSafely(this: AxiosError): string {
  return describeError(this);
}

/**
 * Remembers which command an axios error came out of. The error may never pass a handler, as when
 * a guard made the call, so it is also made to print without its request.
 */
export function noteEscape(error: unknown, key: string): void {
  if ((error as AxiosError | undefined)?.isAxiosError !== true) return;
  escapedFrom.set(error as object, key);
  Reflect.defineProperty(error as object, inspect.custom, {
    value: inspectSafely,
    configurable: true,
  });
}

/** For errors that leave a handler. Nest would log an axios error whole, headers included. */
export function withoutCredentials(error: unknown): unknown {
  const key = escapedFrom.get(error as object);
  if (key === undefined) return error;
  const { response, code } = error as AxiosError;
  return new RemoteCallError(
    key,
    response ? { upstream: { status: response.status, body: response.data } } : { reason: code },
  );
}
