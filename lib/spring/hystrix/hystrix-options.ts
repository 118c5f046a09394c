import type { ResilienceOptions } from '../../module-options.js';
import type { GroupOptions, SharedCommandOptions } from '../../options/command-options.js';
import { defined, unlessEmpty } from '../defined.js';
import type { Environment } from '../environment.js';
import type { Findings } from '../findings.js';
import {
  commandOptions,
  readCommand,
  SEMAPHORE,
  STRATEGY,
  type HystrixCommand,
} from './commands.js';
import { withoutSignature } from '../match-command.js';
import { poolBulkhead } from './pools.js';
import { hystrixSections } from './sections.js';
import type { Section } from '../section.js';

/**
 * The limit of a command that Hystrix isolates with a semaphore. The strategy is often set in
 * code, so a limit that competes with no pool counts unless the file says THREAD.
 */
function semaphoreOf(
  own: HystrixCommand,
  base: HystrixCommand,
  hasPool: boolean,
): number | undefined {
  const strategy = own.strategy ?? base.strategy ?? (hasPool ? 'THREAD' : undefined);
  if (strategy === 'THREAD') return undefined;
  const inherited = own.strategy ? base.section.integer(SEMAPHORE, 1) : undefined;
  return own.section.integer(SEMAPHORE, 1) ?? inherited;
}

function namedCommand(
  name: string,
  section: Section,
  base: HystrixCommand,
  findings: Findings,
): SharedCommandOptions {
  const own = readCommand(section);
  const options = commandOptions(own, base, findings);
  const pool = section.text('threadPoolKeyOverride');
  const limit = semaphoreOf(own, base, pool !== undefined);
  if (limit === undefined) return defined({ ...options, group: pool });
  // A semaphore belongs to one command, so that command leaves any group it would share.
  return {
    ...options,
    group: withoutSignature(name),
    bulkhead: { maxConcurrent: limit, maxQueue: 0 },
  };
}

function warnOfOverloads(names: readonly string[], findings: Findings): void {
  const seen = new Map<string, string>();
  for (const name of names) {
    const method = withoutSignature(name);
    const earlier = seen.get(method);
    if (earlier === undefined) seen.set(method, name);
    else
      findings.warnings.add(`${earlier} and ${name} are one method here, and share their settings`);
  }
}

function warnOfBursts(groups: [string, GroupOptions][], findings: Findings): void {
  const queueless = groups
    .filter(([, { bulkhead }]) => typeof bulkhead === 'object' && bulkhead.maxQueue === 0)
    .map(([name]) => `hystrix.threadpool.${name}`);
  if (queueless.length === 0) return;
  findings.warnings.add(
    `${queueless.join(', ')}: a pool with no queue will turn away bursts of healthy calls; ` +
      'set maxQueueSize and queueSizeRejectionThreshold, or remove the pool',
  );
}

export function hystrixOptions(environment: Environment): ResilienceOptions {
  const { findings } = environment;
  const { command, threadpool, collapser } = hystrixSections(environment);
  const isNamed = ([name]: [string, unknown]): boolean => name !== 'default';

  const base = readCommand(command.get('default')!);
  const defaults = commandOptions(base, base, findings);
  const commands = [...command]
    .filter(isNamed)
    .map(([name, section]) => [name, namedCommand(name, section, base, findings)] as const)
    .filter(([, options]) => unlessEmpty(options));

  const pools = [...threadpool].flatMap(([name, section]): [string, GroupOptions][] => {
    const bulkhead = poolBulkhead(section, threadpool.get('default')!, findings);
    return bulkhead ? [[name, { bulkhead }]] : [];
  });
  const defaultPool = pools.find((pool) => !isNamed(pool))?.[1].bulkhead;
  const limit = semaphoreOf(base, base, defaultPool !== undefined);
  const bulkhead = limit === undefined ? defaultPool : { maxConcurrent: limit, maxQueue: 0 };

  warnOfBursts(limit === undefined ? pools : pools.filter(isNamed), findings);
  warnOfOverloads(
    commands.map(([name]) => name),
    findings,
  );
  for (const section of command.values()) {
    const strategy = section.find(STRATEGY);
    if (strategy)
      findings.warnOf(strategy, 'only chooses which limit is read: there are no threads here');
    section.warnOfUnused();
  }
  for (const section of threadpool.values()) section.warnOfUnused();
  for (const section of collapser.values()) section.warnOfUnused('set it on @Batched');

  return defined({
    defaults: unlessEmpty({ ...defaults, bulkhead }),
    commands: unlessEmpty(Object.fromEntries(commands)),
    groups: unlessEmpty(Object.fromEntries(pools.filter(isNamed))),
  });
}
