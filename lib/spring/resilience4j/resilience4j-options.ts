import type { SharedCommandOptions } from '../../options/command-options.js';
import { mergeByName, unlessEmpty } from '../defined.js';
import type { Environment } from '../environment.js';
import type { Findings } from '../findings.js';
import { withoutSignature } from '../match-command.js';
import { relaxed } from '../property.js';
import { MAX_INT, Section } from '../section.js';
import { circuitBreaker } from './circuit-breaker.js';
import { readFamily, type Family, type FamilyOptions } from './instances.js';
import { bulkhead, rateLimiter, threadPoolBulkhead, timeLimiter } from './limits.js';
import { retry, totalWait } from './retry.js';

/** Weakest first: `@Bulkhead` is a semaphore unless it says otherwise. */
const FAMILIES: Record<string, Family<object>> = {
  circuitbreaker: circuitBreaker,
  timelimiter: timeLimiter,
  'thread-pool-bulkhead': threadPoolBulkhead,
  bulkhead,
  ratelimiter: rateLimiter,
  retry,
};

/** Resilience4j puts its retry outside its time limiter, which therefore bounds each attempt. */
function withTimeForRetries(
  name: string,
  options: SharedCommandOptions,
  findings: Findings,
): SharedCommandOptions {
  const { timeout: each, retry: repeats } = options;
  if (typeof each !== 'number' || typeof repeats !== 'object' || repeats.attempts === 1)
    return options;
  const timeout = Math.min(each * Number(repeats.attempts) + totalWait(repeats), MAX_INT);
  findings.note(
    `${name} (${timeout} ms)`,
    "the time limiter bounds each attempt, and the call's timeout is the sum of its attempts and " +
      'waits; a POST or PATCH has one attempt, which may take all of that',
  );
  return { ...options, timeout, retry: { ...repeats, attemptTimeout: each } };
}

/** A bulkhead belongs to one instance, so its command leaves any group that it would share. */
function inOwnGroup(name: string, options: SharedCommandOptions): SharedCommandOptions {
  return options.bulkhead ? { ...options, group: withoutSignature(name) } : options;
}

function warnOfTwoBulkheads(families: readonly FamilyOptions[], findings: Findings): void {
  const seen = new Set<string>();
  for (const { defaults, commands } of families) {
    for (const [name, options] of Object.entries({ 'configs.default': defaults, ...commands })) {
      if (!options?.bulkhead) continue;
      if (seen.has(name))
        findings.note(name, 'has a bulkhead, so its thread-pool-bulkhead has no effect');
      seen.add(name);
    }
  }
}

/** In Java a default serves the methods that have the annotation, which a file does not list. */
function warnOfDefaults({ defaults, commands }: FamilyOptions, findings: Findings): void {
  if (defaults?.bulkhead)
    findings.note(
      "Resilience4j's default bulkhead",
      'limits every command here, not only those that had @Bulkhead; to limit fewer, list them under instances and rename configs.default',
    );
  if (defaults?.retry && !Object.values(commands).some((options) => options.retry))
    findings.note(
      'resilience4j.retry.configs.default',
      'retries nothing by itself; set retry: true where Java had @Retry, or list the command under instances',
    );
}

export function resilience4jOptions(environment: Environment): FamilyOptions {
  const { findings } = environment;
  const families = Object.entries(FAMILIES).map(([name, family]) =>
    readFamily(Section.under(environment, `resilience4j.${name}`), family, findings),
  );
  const known = Object.keys(FAMILIES).map(relaxed);
  for (const property of environment.properties) {
    const [root, family, rest] = property.path.map(relaxed);
    if (root === 'resilience4j' && property.value && !(rest && known.includes(family!)))
      findings.warnOf(
        property,
        `has no effect here; these are read: ${Object.keys(FAMILIES).join(', ')}`,
      );
  }
  warnOfTwoBulkheads(families, findings);

  const commands = Object.entries(mergeByName(families.map((each) => each.commands)) ?? {}).map(
    ([name, options]) =>
      [name, inOwnGroup(name, withTimeForRetries(name, options, findings))] as const,
  );
  const defaults = Object.assign({}, ...families.map((each) => each.defaults)) as object;
  const options = { defaults: unlessEmpty(defaults), commands: Object.fromEntries(commands) };
  warnOfDefaults(options, findings);
  return options;
}

/** Resilience4j's waits come on top of its time limit, while ours come out of the timeout. */
export function warnOfLongWaits(
  { commands }: FamilyOptions,
  defaultTimeout: number | false,
  findings: Findings,
): void {
  for (const [name, options] of Object.entries(commands)) {
    const timeout = options.timeout ?? defaultTimeout;
    const waits = [options.rateLimit, options.bulkhead].map((limit) =>
      typeof limit === 'object' ? Number(limit.maxWait ?? 0) : 0,
    );
    if (typeof options.retry === 'object') waits.push(totalWait(options.retry));
    if (timeout === false || Math.max(...waits) < Number(timeout)) continue;
    findings.note(
      `${name} (waits ${Math.max(...waits)} ms, timeout ${timeout} ms)`,
      'waits are part of the timeout here, which cuts them short; raise it with a timelimiter instance or in code',
    );
  }
}
