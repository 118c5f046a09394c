import { setTimeout } from 'node:timers/promises';

/** Waits, but no longer than until the signal aborts. */
export function pause(milliseconds: number, signal: AbortSignal) {
  return setTimeout(milliseconds, undefined, { signal }).catch(() => undefined);
}

/** Reads until the reading is good or the time is up, and gives the last one. */
export async function poll<T>(read: () => Promise<T>, isGood: (reading: T) => boolean) {
  const giveUpAt = performance.now() + 20_000;
  for (;;) {
    const reading = await read();
    if (isGood(reading) || performance.now() > giveUpAt) return reading;
    await setTimeout(250);
  }
}
