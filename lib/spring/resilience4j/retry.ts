import type { RetryOptions } from '../../options/command-options.js';
import { MAX_INT } from '../section.js';
import { growthOf, readBackoff, type Backoff } from './backoff.js';
import type { Family } from './instances.js';

const DECLINED = {
  retryExceptions: 'all failures but a 4xx are retried, unless you set retry.retryIf in code',
  retryExceptionPredicate: 'set retry.retryIf in code',
  ignoreExceptions: 'set retry.retryIf or ignoreErrors in code',
  resultPredicate: 'throw an error for a result that should be retried',
  consumeResultBeforeRetryAttempt: 'only errors are retried',
  failAfterMaxAttempts: 'only errors are retried',
  intervalBiFunction: 'the wait comes from waitDuration',
  randomizedWaitFactor: 'jitter always takes up to half off each wait',
};

export const retry: Family<Backoff & { attempts?: number }> = {
  read(section) {
    for (const [name, advice] of Object.entries(DECLINED)) section.decline(name, advice);
    // Waits always have jitter here.
    section.accept('enableRandomizedWait');
    const olderName = section.integer('maxRetryAttempts', 1);
    return {
      attempts: section.integer('maxAttempts', 1) ?? olderName,
      wait: section.duration('waitDuration', { orZero: true }),
      ...readBackoff(section, 'exponentialMaxWaitDuration'),
    };
  },
  inherit(base, own) {
    const all = { ...base, ...own };
    return own.wait === undefined ? all : { ...all, settled: all };
  },
  options(settings, note) {
    const { attempts = 3, wait = 500 } = settings;
    const { multiplier = 1, longestWait } = growthOf(settings, note) ?? {};
    const lastWait = wait && Math.min(wait * multiplier ** Math.max(0, attempts - 2), MAX_INT);
    return { retry: { attempts, delay: wait, maxDelay: longestWait ?? lastWait } };
  },
};

/** All the waits between a call's attempts, at their longest. */
export function totalWait(options: RetryOptions): number {
  const { attempts, delay, maxDelay } = options as Record<
    'attempts' | 'delay' | 'maxDelay',
    number
  >;
  let total = 0;
  let waits = attempts - 1;
  for (let wait = delay; waits > 0 && wait > 0 && wait < maxDelay; wait *= 2, waits--)
    total += wait;
  return delay === 0 ? 0 : total + waits * maxDelay;
}
