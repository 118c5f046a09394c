import { ResilienceError } from '../../errors.js';
import type { RetrySettings } from '../settings.js';

/** A `Retry-After` header, in seconds or as a date, as milliseconds from now. */
export function parseRetryAfter(header: unknown, wallTime: number): number | undefined {
  if (typeof header !== 'string') return undefined;
  const wait = /^\s*\d+(\.\d+)?\s*$/.test(header)
    ? Number(header) * 1000
    : Date.parse(header) - wallTime;
  return Number.isNaN(wait) ? undefined : Math.max(0, wait);
}

function requestedWait(error: unknown, wallTime: number): number | undefined {
  if (error instanceof ResilienceError) return (error as { retryAfter?: number }).retryAfter;
  const axiosError = error as { response?: { headers?: Record<string, unknown> } } | undefined;
  return parseRetryAfter(axiosError?.response?.headers?.['retry-after'], wallTime);
}

/** Exponential with jitter, and never sooner than the upstream asked for. */
export function backoff(
  { delay, maxDelay }: RetrySettings,
  failures: number,
  error: unknown,
  chance: { random(): number; wallTime(): number },
): number {
  const ceiling = Math.min(maxDelay, delay * 2 ** Math.min(failures - 1, 32));
  return Math.max(
    ceiling * (1 - chance.random() / 2),
    requestedWait(error, chance.wallTime()) ?? 0,
  );
}
