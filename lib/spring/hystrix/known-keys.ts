import { suggest } from '../../options/nearest.js';
import { relaxed } from '../property.js';

const ROLLING_STATS = [
  'metrics.rollingStats.timeInMilliseconds',
  'metrics.rollingStats.numBuckets',
];
const ROLLING_PERCENTILE = ['enabled', 'timeInMilliseconds', 'numBuckets', 'bucketSize'].map(
  (name) => `metrics.rollingPercentile.${name}`,
);

/** What may follow `hystrix.<family>.<name>`. */
const FAMILIES = {
  command: [
    'execution.isolation.strategy',
    'execution.isolation.thread.timeoutInMilliseconds',
    'execution.isolation.thread.interruptOnTimeout',
    'execution.isolation.thread.interruptOnFutureCancel',
    'execution.isolation.semaphore.maxConcurrentRequests',
    'execution.timeout.enabled',
    'fallback.enabled',
    'fallback.isolation.semaphore.maxConcurrentRequests',
    'circuitBreaker.enabled',
    'circuitBreaker.requestVolumeThreshold',
    'circuitBreaker.errorThresholdPercentage',
    'circuitBreaker.sleepWindowInMilliseconds',
    'circuitBreaker.forceOpen',
    'circuitBreaker.forceClosed',
    'metrics.healthSnapshot.intervalInMilliseconds',
    'requestCache.enabled',
    'requestLog.enabled',
    'threadPoolKeyOverride',
    ...ROLLING_STATS,
    ...ROLLING_PERCENTILE,
  ],
  threadpool: [
    'coreSize',
    'maximumSize',
    'allowMaximumSizeToDivergeFromCoreSize',
    'keepAliveTimeMinutes',
    'maxQueueSize',
    'queueSizeRejectionThreshold',
    ...ROLLING_STATS,
  ],
  collapser: [
    'maxRequestsInBatch',
    'timerDelayInMilliseconds',
    'requestCache.enabled',
    ...ROLLING_STATS,
    ...ROLLING_PERCENTILE,
  ],
};

/** Keys under `hystrix.` for the library as a whole, Spring Cloud's included. */
const GLOBAL_KEYS = [
  'shareSecurityContext',
  'metrics.enabled',
  'metrics.pollingIntervalMs',
  'config.stream.maxConcurrentConnections',
  'timer.threadpool.default.coreSize',
];
const GLOBAL_PREFIXES = ['plugin', 'stream', 'dashboard'];

/** A name such as `OrdersController.list` spans several parts of its key. */
const LONGEST_SUGGESTED_NAME = 3;

export type Family = keyof typeof FAMILIES;

export interface NamedKey {
  readonly family: Family;
  readonly name: string;
  readonly setting: string;
}

/** These take a key's parts after `hystrix`. */
export function parseNamedKey([first = '', ...rest]: readonly string[]): NamedKey | undefined {
  const family = relaxed(first) as Family;
  if (!Object.hasOwn(FAMILIES, family)) return undefined;
  const whole = relaxed(rest.join('.'));
  const setting = FAMILIES[family].find((known) => whole.endsWith(`.${relaxed(known)}`));
  if (setting === undefined) return undefined;
  const name = rest.slice(0, -setting.split('.').length).join('.');
  // `default.execution.circuitBreaker.enabled` is indented too far; it names no command.
  return name.startsWith('default.') ? undefined : { family, name, setting };
}

export function isGlobalKey(path: readonly string[]): boolean {
  return (
    GLOBAL_PREFIXES.includes(relaxed(path[0] ?? '')) ||
    GLOBAL_KEYS.some((known) => relaxed(known) === relaxed(path.join('.')))
  );
}

export function suggestKey(path: readonly string[]): string {
  const length = path[1] === 'default' ? 0 : LONGEST_SUGGESTED_NAME;
  const names = Array.from({ length }, (_, index) => path.slice(1, index + 2).join('.'));
  const named = Object.entries(FAMILIES).flatMap(([family, settings]) =>
    ['default', ...names].flatMap((name) => settings.map((each) => `${family}.${name}.${each}`)),
  );
  const known = [...named, ...GLOBAL_KEYS].map((key) => `hystrix.${key}`);
  return suggest(['hystrix', ...path].join('.'), known);
}
