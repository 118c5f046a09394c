import * as v from 'valibot';
import type { CommandRegistry } from '../commands/command-registry.js';
import type { ManagedCommand } from '../commands/managed-command.js';
import type { CallOverrides } from '../engine/index.js';
import { policyEntries, timeout } from '../options/command-schema.js';
import { flatten } from '../options/flat-options.js';
import { parseOrThrow } from '../options/mistakes.js';
import { DEFAULT_TIMEOUT } from '../options/resolve-options.js';
import { callback, isTimerDelay, mustBe, name, orOff, section } from '../options/schema-parts.js';
import type { RunOptions } from './resilient-command.js';

const SOURCE_NAME = 'run';
const perCall = {
  timeout,
  fallback: orOff(callback()),
  signal: v.instance(AbortSignal, mustBe('an AbortSignal')),
};
const perCallSchema = section(perCall);
const runSchema = section({ ...policyEntries, ...perCall, key: name, group: name });

type Options = Partial<RunOptions<unknown>>;

function sourceName(key: string): string {
  return `${SOURCE_NAME}("${key}")`;
}

/** The command for a `run` or a command object. The first use of a key fixes its settings. */
export function commandFor(
  registry: CommandRegistry,
  key: string,
  options: Options,
): ManagedCommand {
  const known = registry.find(key);
  if (known !== undefined) return known;
  const where = sourceName(parseOrThrow(`${SOURCE_NAME}() key`, name, key));
  const { signal: _, fallback: __, ...layer } = parseOrThrow(where, runSchema, options);
  const own = flatten(layer);
  const managed = registry.declareOrThrow(key, {
    name: where,
    inherited: {},
    own,
    isUnsafe: false,
    needsOwnCache: false,
  });
  managed.timeoutForRuns =
    (registry.layering.defaults.timeout as number | false | undefined) ?? DEFAULT_TIMEOUT;
  return managed;
}

/** Key functions come from each call too, since they usually close over that call's values. */
export function overridesFor(managed: ManagedCommand, options: Options): CallOverrides {
  const { fallback, signal, cache, partitionBy } = options;
  let limit = options.timeout;
  const isPlain =
    (limit === undefined || (typeof limit === 'number' && isTimerDelay(limit))) &&
    (fallback === undefined || typeof fallback === 'function') &&
    (signal === undefined || signal instanceof AbortSignal);
  if (!isPlain)
    limit = parseOrThrow(sourceName(managed.key), perCallSchema, {
      timeout: limit,
      fallback,
      signal,
    }).timeout;
  limit ??= managed.timeoutForRuns;
  return {
    timeout: limit === false ? Infinity : (limit as number | undefined),
    signal,
    keyBy: cache ? cache.keyBy : undefined,
    partitionBy: partitionBy || undefined,
  };
}
