import { DEADLINE_HEADER } from '../wire-headers.js';
import type { Address } from '../services/instance.js';
import type { HeaderSource, HeaderValues } from '../services/service-options.js';
import { isStaleCopy } from './transport/forwarding.js';

/** By lower-case name. */
export type RequestHeaders = Record<string, string | string[]>;

export function setHeader(
  headers: RequestHeaders,
  name: string,
  value: HeaderValues[string],
): void {
  if (value === undefined || value === null) return;
  headers[name.toLowerCase()] = Array.isArray(value) ? value : String(value);
}

export function setHeaders(headers: RequestHeaders, values: HeaderValues | undefined): void {
  for (const name in values) setHeader(headers, name, values[name]);
}

/** Later sources outrank earlier ones. */
export async function headersFrom(
  sources: readonly (HeaderSource | undefined)[],
): Promise<RequestHeaders> {
  const headers: RequestHeaders = {};
  for (const source of sources) {
    if (typeof source !== 'function') {
      setHeaders(headers, source);
      continue;
    }
    // A function may pass on all the headers of an inbound request.
    const values = await source();
    for (const name in values)
      if (!isStaleCopy(name.toLowerCase(), values[name])) setHeader(headers, name, values[name]);
  }
  return headers;
}

/** Adds what depends on the instance and the moment. `timeLeft` may be Infinity. */
export function headersFor(
  { host, authorization }: Address,
  common: RequestHeaders,
  timeLeft: number,
): RequestHeaders {
  // Adding to a spread copy is several times slower in V8.
  const headers: RequestHeaders = Object.assign({}, common);
  if (host !== undefined) headers.host ??= host;
  if (authorization !== undefined) headers.authorization ??= authorization;
  if (timeLeft < Infinity) {
    // The margin lets the service's own fallback reach us before our time is up.
    const margin = Math.min(Math.max(timeLeft / 10, 10), 250);
    headers[DEADLINE_HEADER] = String(Math.max(1, Math.floor(timeLeft - margin)));
  }
  return headers;
}
