import { ResilienceError } from '../../errors.js';
import type { RetrySettings } from '../settings.js';

/** An error from axios, or from a client that is built on `fetch`. */
interface ReplyError {
  response?: { headers?: { get?: (name: string) => unknown; 'retry-after'?: unknown } };
}

/** A `Retry-After` header, in seconds or as a date, as milliseconds from now. */
export function parseRetryAfter(header: unknown, wallTime: number): number | undefined {
  if (typeof header !== 'string') return undefined;
  const wait = /^\s*\d+(\.\d+)?\s*$/.test(header)
    ? Number(header) * 1000
    : // An asctime date ends in its year and names no zone, but is in UTC like the other forms.
      Date.parse(/ \d{4}\s*$/.test(header) ? `${header} GMT` : header) - wallTime;
  return Number.isNaN(wait) ? undefined : Math.max(0, wait);
}

/** How long the error's reply asked its caller to wait; zero if it did not. */
export function requestedWait(error: unknown, wallTime: number): number {
  if (error instanceof ResilienceError) return (error as { retryAfter?: number }).retryAfter ?? 0;
  const headers = (error as ReplyError | undefined)?.response?.headers;
  const header =
    typeof headers?.get === 'function' ? headers.get('retry-after') : headers?.['retry-after'];
  return parseRetryAfter(header, wallTime) ?? 0;
}

/** Exponential, with jitter that takes up to half off. */
export function backoff(
  { delay, maxDelay }: RetrySettings,
  failures: number,
  random: number,
): number {
  return Math.min(maxDelay, delay * 2 ** Math.min(failures - 1, 32)) * (1 - random / 2);
}
