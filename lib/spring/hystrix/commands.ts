import type { CircuitBreakerOptions, SharedCommandOptions } from '../../options/command-options.js';
import { DEFAULT_TIMEOUT } from '../../options/resolve-options.js';
import { defined, unlessEmpty } from '../defined.js';
import type { Findings } from '../findings.js';
import { interruptOption } from '../interrupt.js';
import type { Section } from '../section.js';

export const STRATEGY = 'execution.isolation.strategy';
export const SEMAPHORE = 'execution.isolation.semaphore.maxConcurrentRequests';

/** What one `hystrix.command.<name>` says. Hystrix fills each gap from `default`. */
export interface HystrixCommand {
  readonly section: Section;
  readonly timeout: { enabled?: boolean; ms?: number };
  readonly breaker: CircuitBreakerOptions & {
    enabled?: boolean;
    forceOpen?: boolean;
    forceClosed?: boolean;
  };
  readonly strategy: string | undefined;
}

export function readCommand(section: Section): HystrixCommand {
  const volume = section.integer('circuitBreaker.requestVolumeThreshold', 0);
  return {
    section,
    timeout: defined({
      enabled: section.flag('execution.timeout.enabled'),
      ms: section.integer('execution.isolation.thread.timeoutInMilliseconds', 1),
    }),
    breaker: defined({
      enabled: section.flag('circuitBreaker.enabled'),
      minimumCalls: volume === 0 ? 1 : volume,
      failureRate: section.integer('circuitBreaker.errorThresholdPercentage', 1, 100),
      openFor: section.integer('circuitBreaker.sleepWindowInMilliseconds', 1),
      window: section.integer('metrics.rollingStats.timeInMilliseconds', 1),
      forceOpen: section.flag('circuitBreaker.forceOpen'),
      forceClosed: section.flag('circuitBreaker.forceClosed'),
    }),
    strategy: section.choice(STRATEGY, 'THREAD', 'SEMAPHORE'),
  };
}

function timeoutOf(own: HystrixCommand, base: HystrixCommand): number | false | undefined {
  const { enabled, ms } = own.timeout;
  if (enabled === false) return false;
  if (base.timeout.enabled !== false) return ms;
  return enabled ? (ms ?? base.timeout.ms ?? DEFAULT_TIMEOUT) : undefined;
}

function forceOf({
  forceOpen,
  forceClosed,
}: HystrixCommand['breaker']): 'open' | 'closed' | undefined {
  if (forceOpen) return 'open';
  return forceClosed ? 'closed' : undefined;
}

function breakerOf(
  own: HystrixCommand,
  base: HystrixCommand,
  findings: Findings,
): CircuitBreakerOptions | false | undefined {
  if (!unlessEmpty(own.breaker)) return undefined;
  const all = { ...base.breaker, ...own.breaker };
  if (all.enabled === false) return false;
  // `false` in the defaults carries no values for this command to inherit.
  const isReenabled = base.breaker.enabled === false;
  const { minimumCalls, failureRate, openFor, window } = isReenabled ? all : own.breaker;
  const force = forceOf(all);
  const inheritedForce = isReenabled ? undefined : forceOf(base.breaker);
  if (inheritedForce && !force) {
    const key = `circuitBreaker.${inheritedForce === 'open' ? 'forceOpen' : 'forceClosed'}`;
    findings.refuse(
      own.section.find(key)!,
      'cannot lift a default force; force each command instead',
    );
  }
  const options = defined({ minimumCalls, failureRate, openFor, window, force });
  return isReenabled ? options : unlessEmpty(options);
}

const always = (): boolean => true;
const never = (): boolean => false;

/** All but the bulkhead. For the defaults, `base` is the command itself. */
export function commandOptions(
  own: HystrixCommand,
  base: HystrixCommand,
  findings: Findings,
): SharedCommandOptions {
  const { section } = own;
  const hasFallback = section.flag('fallback.enabled');
  const liftsBan = hasFallback && base.section.flag('fallback.enabled') === false;
  return defined({
    timeout: timeoutOf(own, base),
    circuitBreaker: breakerOf(own, base, findings),
    maxConcurrentFallbacks: section.integer(
      'fallback.isolation.semaphore.maxConcurrentRequests',
      1,
    ),
    interruptOnTimeout: interruptOption(section, 'execution.isolation.thread.interruptOnTimeout'),
    fallbackIf: hasFallback === false ? never : liftsBan ? always : undefined,
  });
}
