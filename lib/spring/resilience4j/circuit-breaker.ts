import type { CircuitBreakerOptions } from '../../options/command-options.js';
import { MAX_INT, type Section } from '../section.js';
import { growthOf, readBackoff } from './backoff.js';
import type { Family, Note } from './instances.js';

const DEFAULTS = {
  type: 'COUNT_BASED',
  size: 100,
  minimumCalls: 100,
  failureRate: 50,
  slowRate: 100,
  slowDuration: 60_000,
  wait: 60_000,
  trialCalls: 10,
};

const DECLINED = {
  recordExceptions: 'set isFailure in code',
  recordFailurePredicate: 'set isFailure in code',
  recordResultPredicate: 'throw an error for a result that should count as a failure',
  ignoreExceptions: 'set ignoreErrors in code',
  ignoreExceptionPredicate: 'set isFailure in code',
  transitionToStateAfterWaitDuration: 'only trial calls end the half-open state',
};

/** A state that holds until it is changed. The others pass by themselves. */
const HELD_STATES: Record<string, CircuitBreakerOptions> = {
  FORCED_OPEN: { force: 'open' },
  DISABLED: { force: 'closed' },
  METRICS_ONLY: { observeOnly: true },
};

const COUNT_BASED =
  'a COUNT_BASED sliding window becomes a time window, of a second for each call of its size ' +
  '(10 to 60 s); the circuit also opens on as many failures in a row as would have opened it';

/** For a backoff that sets no limit. */
const LONGEST_OPEN_PERIOD = 3_600_000;

// oxlint-disable-next-line typescript/explicit-function-return-type -- this table defines the type
function read(section: Section) {
  for (const [name, advice] of Object.entries(DECLINED)) section.decline(name, advice);
  // The next call finds the circuit half-open either way.
  section.accept('automaticTransitionFromOpenToHalfOpenEnabled', 'ignoreClassBindingExceptions');
  section.accept('randomizedWaitFactor');
  if (section.flag('enableRandomizedWait'))
    section.decline('enableRandomizedWait', 'the open period is fixed');
  if (section.duration('maxWaitDurationInHalfOpenState', { orZero: true }))
    section.decline('maxWaitDurationInHalfOpenState', 'its timeout bounds each trial call');
  const state = section.choice(
    'initialState',
    'CLOSED',
    'OPEN',
    'HALF_OPEN',
    ...Object.keys(HELD_STATES),
  );
  if (state === 'OPEN' || state === 'HALF_OPEN')
    section.decline('initialState', 'a circuit starts closed');

  // The ring buffers are from before Resilience4j 1.0.
  const ring = section.integer('ringBufferSizeInClosedState', 1);
  const trialRing = section.integer('ringBufferSizeInHalfOpenState', 1);
  return {
    state,
    type: section.choice('slidingWindowType', 'COUNT_BASED', 'TIME_BASED'),
    size: section.integer('slidingWindowSize', 1) ?? ring,
    minimumCalls: section.integer('minimumNumberOfCalls', 1) ?? ring,
    failureRate: section.decimal('failureRateThreshold', 1, 100),
    slowRate: section.decimal('slowCallRateThreshold', 1, 100),
    slowDuration: section.duration('slowCallDurationThreshold'),
    wait: section.duration('waitDurationInOpenState'),
    trialCalls: section.integer('permittedNumberOfCallsInHalfOpenState', 1) ?? trialRing,
    ...readBackoff(section, 'exponentialMaxWaitDurationInOpenState'),
  };
}

function windowOf(
  { type, size, minimumCalls, failureRate }: typeof DEFAULTS,
  note: Note,
): CircuitBreakerOptions {
  if (type === 'TIME_BASED')
    return { window: Math.min(size * 1000, MAX_INT), minimumCalls, consecutiveFailures: false };
  note(COUNT_BASED);
  const enough = Math.min(minimumCalls, size);
  return {
    window: Math.min(Math.max(size, 10), 60) * 1000,
    minimumCalls: enough,
    // Without this, calls too rare to fill a window in time could never open the circuit.
    consecutiveFailures: Math.max(enough, Math.ceil((size * failureRate) / 100)),
  };
}

export const circuitBreaker: Family<Partial<ReturnType<typeof read>>> = {
  hasStandaloneConfigs: true,
  read,
  inherit: (base, own) => ({ ...base, ...own, settled: own.wait ? own : base.settled }),
  options(settings, note, defaults) {
    const inherited = (defaults?.circuitBreaker ?? {}) as CircuitBreakerOptions;
    const all = { ...DEFAULTS, ...settings };
    const { failureRate, wait: openFor, trialCalls } = all;
    const growth = growthOf(all, note);
    // Where the file asks for it: Resilience4j's own 10 would add this warning to every file.
    if ((settings.trialCalls ?? 1) * failureRate > 100)
      note('one failed trial call opens the circuit again, whatever failureRateThreshold is');
    const held = HELD_STATES[all.state ?? 'CLOSED'];
    if (inherited.force && !held?.force)
      note('cannot leave the initialState of configs.default; set that on each instance instead');
    return {
      circuitBreaker: {
        // Every command inherits our defaults, so undo what this instance would not have inherited.
        ...(inherited.maxOpenFor && { maxOpenFor: openFor }),
        ...(inherited.observeOnly && { observeOnly: false }),
        ...windowOf(all, note),
        failureRate,
        slowCall: { duration: all.slowDuration, rate: all.slowRate },
        openFor,
        ...(growth && { maxOpenFor: growth.longestWait ?? LONGEST_OPEN_PERIOD }),
        trialCalls,
        ...held,
      },
    };
  },
};
