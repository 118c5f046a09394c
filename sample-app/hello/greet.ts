import { setTimeout } from 'node:timers/promises';

export const LATE_GREETING = 'Sorry, that took too long';

/** Takes 0 to 200 ms, and stops early if the signal aborts. */
export function greet(signal: AbortSignal | undefined): Promise<string> {
  return setTimeout(Math.random() * 200, 'Hello', { signal });
}
