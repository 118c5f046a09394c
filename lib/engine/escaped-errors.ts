import type { AxiosError } from 'axios';
import { RemoteCallError } from '../errors.js';

const escapedFrom = new WeakMap<object, string>();

/** Remembers which command an axios error came out of, without touching the error. */
export function noteEscape(error: unknown, key: string): void {
  if ((error as AxiosError | undefined)?.isAxiosError === true)
    escapedFrom.set(error as object, key);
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
