import { defined } from '../defined.js';
import { interruptOption } from '../interrupt.js';
import type { Family } from './instances.js';

/** Resilience4j bounds only the wait. This is our own default. */
const QUEUE = 1024;

export const timeLimiter: Family<{ timeout?: number; interruptOnTimeout?: false }> = {
  read: (section) => ({
    timeout: section.duration('timeoutDuration'),
    interruptOnTimeout: interruptOption(section, 'cancelRunningFuture'),
  }),
  options: (settings) => ({ timeout: 1000, ...settings }),
};

export const bulkhead: Family<{ maxConcurrent?: number; maxWait?: number }> = {
  read: (section) => ({
    maxConcurrent: section.integer('maxConcurrentCalls', 1),
    maxWait: section.duration('maxWaitDuration', { orZero: true }),
  }),
  options: ({ maxConcurrent = 25, maxWait }) => ({
    bulkhead: maxWait
      ? { maxConcurrent, maxQueue: QUEUE, maxWait }
      : { maxConcurrent, maxQueue: 0 },
  }),
};

export const threadPoolBulkhead: Family<{ core?: number; max?: number; maxQueue?: number }> = {
  read(section) {
    section.accept('keepAliveDuration', 'contextPropagators');
    return {
      core: section.integer('coreThreadPoolSize', 1),
      max: section.integer('maxThreadPoolSize', 1),
      maxQueue: section.integer('queueCapacity', 0),
    };
  },
  options({ core, max, maxQueue = 100 }, note) {
    if (max === undefined)
      note(
        'without maxThreadPoolSize the limit is coreThreadPoolSize or our default, not the number of processors',
      );
    else if ((core ?? max) < max)
      note('maxThreadPoolSize calls run at once, without waiting for the queue to fill');
    return { bulkhead: defined({ maxConcurrent: max ?? core, maxQueue }) };
  },
};

export const rateLimiter: Family<{ limit?: number; per?: number; maxWait?: number }> = {
  onlyByName: 'limits only the commands that are listed under instances',
  read: (section) => ({
    limit: section.integer('limitForPeriod', 1),
    per: section.duration('limitRefreshPeriod'),
    maxWait: section.duration('timeoutDuration', { orZero: true }),
  }),
  options: (settings) => ({ rateLimit: { limit: 50, per: 0.0005, maxWait: 5000, ...settings } }),
};
