import {
  DEFAULT_WINDOW,
  percentile,
  type CounterName,
  type Histogram,
} from '../../engine/index.js';
import { groupBy, type Merged, type MergedSnapshot } from '../snapshot/merge.js';
import type { CommandSnapshot, GroupSnapshot } from '../snapshot/snapshot.js';
import { sum } from '../sum.js';

const PERCENTILES = [0, 25, 50, 75, 90, 95, 99, 99.5, 100];
/** Java's largest int, for a limit that is not set. */
const UNLIMITED = 2 ** 31 - 1;

/** The Hystrix Dashboard puts names into its page as they come. */
function inert(name: string): string {
  return name.replace(/[<>&"'\\%]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
}

// Turbine adds up every number, and readers divide by `reportingHosts`. So a figure that already
// describes the whole fleet, such as a percentile, is multiplied by the number of hosts.

function latencies(histogram: Histogram, hosts: number): { mean: number; table: object } {
  const table: Record<string, number> = {};
  for (const percent of PERCENTILES) {
    table[percent] = Math.round(percentile(histogram, percent)) * hosts;
  }
  return { mean: Math.round(histogram.sum / (histogram.count || 1)) * hosts, table };
}

/** The Hystrix Dashboard compares this with `reportingHosts` and 0, and else prints it. */
function openOn({ parts }: Merged<CommandSnapshot>): boolean | number | string {
  const open = parts.filter(({ part }) => part.state !== 'closed').length;
  if (open === 0 || parts.length === 1) return open > 0;
  return open === parts.length ? open : `true:${open},false:${parts.length - open}`;
}

function commandEvent(command: Merged<CommandSnapshot>, slots: number, time: number): object {
  const { key, group, recent, settings, forced, runningLatency, totalLatency } = command.whole;
  const hosts = command.parts.length;
  const count = (...names: CounterName[]): number => sum(names, (name) => recent[name]);
  // Hystrix's health counts include rejections, although the circuit here does not.
  const errors = count('failure', 'timeout', 'rejected');
  const requests = errors + count('success');
  const running = latencies(runningLatency, hosts);
  const total = totalLatency ? latencies(totalLatency, hosts) : running;
  const timeout = Math.round(settings.timeout ?? UNLIMITED);
  return {
    type: 'HystrixCommand',
    name: inert(key),
    group: inert(group),
    currentTime: time,
    isCircuitBreakerOpen: openOn(command),
    errorPercentage: requests === 0 ? 0 : Math.floor((errors * 100) / requests) * hosts,
    errorCount: errors,
    requestCount: requests,
    rollingCountBadRequests: count('ignored'),
    rollingCountCollapsedRequests: count('batched'),
    rollingCountEmit: 0,
    rollingCountExceptionsThrown: count(
      'ignored',
      'fallbackFailure',
      'fallbackMissing',
      'fallbackRejected',
    ),
    rollingCountFailure: count('failure'),
    rollingCountFallbackEmit: 0,
    rollingCountFallbackFailure: count('fallbackFailure'),
    rollingCountFallbackMissing: count('fallbackMissing'),
    rollingCountFallbackRejection: count('fallbackRejected'),
    rollingCountFallbackSuccess: count('fallbackSuccess'),
    rollingCountResponsesFromCache: count('cacheHit'),
    rollingCountSemaphoreRejected: 0,
    rollingCountShortCircuited: count('shortCircuited'),
    rollingCountSuccess: count('success'),
    rollingCountThreadPoolRejected: count('rejected'),
    rollingCountTimeout: count('timeout'),
    currentConcurrentExecutionCount: command.whole.active,
    rollingMaxConcurrentExecutionCount: command.whole.peak,
    latencyExecute_mean: running.mean,
    latencyExecute: running.table,
    latencyTotal_mean: total.mean,
    latencyTotal: total.table,
    propertyValue_circuitBreakerRequestVolumeThreshold: settings.circuit?.minimumCalls ?? 0,
    propertyValue_circuitBreakerSleepWindowInMilliseconds: Math.round(
      settings.circuit?.openFor ?? 0,
    ),
    propertyValue_circuitBreakerErrorThresholdPercentage: Math.round(
      settings.circuit?.failureRate ?? 0,
    ),
    propertyValue_circuitBreakerForceOpen: forced === 'open',
    propertyValue_circuitBreakerForceClosed: forced === 'closed',
    propertyValue_circuitBreakerEnabled: settings.circuit !== undefined,
    propertyValue_executionIsolationStrategy: 'THREAD',
    propertyValue_executionIsolationThreadTimeoutInMilliseconds: timeout,
    propertyValue_executionTimeoutInMilliseconds: timeout,
    propertyValue_executionIsolationThreadInterruptOnTimeout: true,
    propertyValue_executionIsolationThreadPoolKeyOverride: null,
    propertyValue_executionIsolationSemaphoreMaxConcurrentRequests: settings.bulkhead
      ? slots
      : UNLIMITED,
    propertyValue_fallbackIsolationSemaphoreMaxConcurrentRequests:
      settings.maxConcurrentFallbacks ?? UNLIMITED,
    propertyValue_metricsRollingStatisticalWindowInMilliseconds: Math.round(command.whole.window),
    propertyValue_requestCacheEnabled: settings.cache,
    propertyValue_requestLogEnabled: false,
    reportingHosts: hosts,
    threadPool: inert(group),
  };
}

function poolEvent(
  { whole: group, parts }: Merged<GroupSnapshot>,
  members: readonly CommandSnapshot[],
  time: number,
): object {
  const window = members[0]?.window ?? DEFAULT_WINDOW;
  const recent = (name: CounterName): number =>
    Math.round(sum(members, (member) => ((member.recent[name] ?? 0) * window) / member.window));
  const started = sum(members, (member) => member.totals.attempts);
  return {
    type: 'HystrixThreadPool',
    name: inert(group.name),
    currentTime: time,
    currentActiveCount: group.active,
    currentCompletedTaskCount: started - group.active,
    currentCorePoolSize: group.limit,
    currentLargestPoolSize: group.maxConcurrent,
    currentMaximumPoolSize: group.maxConcurrent,
    currentPoolSize: group.limit,
    currentQueueSize: group.queued,
    currentTaskCount: started + group.queued,
    rollingCountThreadsExecuted: recent('attempts'),
    rollingMaxActiveThreads: group.peak,
    rollingCountCommandRejections: recent('rejected'),
    propertyValue_queueSizeRejectionThreshold: group.maxQueue,
    propertyValue_metricsRollingStatisticalWindowInMilliseconds: Math.round(window) * parts.length,
    reportingHosts: parts.length,
  };
}

/** One round of the stream: an event for each command, and then for each group as a thread pool. */
export function hystrixEvents({ commands, groups }: MergedSnapshot, time: number): string {
  const wholes = Array.from(commands.values(), ({ whole }) => whole);
  const members = groupBy(wholes, ({ group }) => group);
  let text = 'ping: \n\n';
  const write = (event: object): void => void (text += `data: ${JSON.stringify(event)}\n\n`);
  for (const command of commands.values()) {
    const slots = groups.get(command.whole.group)?.parts[0]!.part.maxConcurrent ?? UNLIMITED;
    write(commandEvent(command, slots, time));
  }
  for (const [name, group] of groups) write(poolEvent(group, members.get(name) ?? [], time));
  return text;
}
