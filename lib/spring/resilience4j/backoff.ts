import type { Section } from '../section.js';
import type { Note } from './instances.js';

/** A retry's wait, or a circuit's open period, and how it grows. */
export interface Backoff {
  wait?: number;
  grows?: boolean;
  multiplier?: number;
  longestWait?: number;
  /** Resilience4j settles the growth at the section that sets the wait; sections that inherit it cannot change it. */
  settled?: Backoff;
}

export function readBackoff(section: Section, longestWaitKey: string): Backoff {
  return {
    grows: section.flag('enableExponentialBackoff'),
    multiplier: section.decimal('exponentialBackoffMultiplier', 1, 1000),
    longestWait: section.duration(longestWaitKey),
  };
}

/** How the wait grows, if it does. Here it can only double. */
export function growthOf(
  { grows, settled }: Backoff,
  note: Note,
): { multiplier: number; longestWait?: number } | undefined {
  const { multiplier = 1.5, longestWait } = settled ?? {};
  if (grows && !settled?.grows)
    note('enableExponentialBackoff has no effect, as in Resilience4j, without the wait beside it');
  if (!settled?.grows || multiplier === 1) return undefined;
  if (multiplier !== 2)
    note(`the wait doubles each time, where exponentialBackoffMultiplier is ${multiplier}`);
  return { multiplier, longestWait };
}
