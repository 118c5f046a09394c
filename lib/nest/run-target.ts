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

const perCall = {
  timeout,
  fallback: orOff(callback()),
  signal: v.instance(AbortSignal, mustBe('an AbortSignal')),
};
const perCallSchema = section(perCall);
const runSchema = section({ ...policyEntries, ...perCall, key: name, group: name });

type Options = Partial<RunOptions<unknown>>;

export type Recovery = (error: Error) => unknown;

/** The command for a `run`, a command object or a `fetch`. The first use of a key fixes its settings. */
export function commandFor(
  registry: CommandRegistry,
  key: string,
  options: Options,
  method: string = 'run',
): ManagedCommand {
  const known = registry.find(key);
  if (known !== undefined) return known;
  const where = `${method}("${parseOrThrow(`${method}() key`, name, key)}")`;
  const { signal: _, fallback: __, ...layer } = parseOrThrow(where, runSchema, options);
  const own = flatten(layer);
  const managed = registry.declareOrThrow(key, {
    name: where,
    inherited: {},
    own,
    isUnsafe: false,
  });
  managed.timeoutForRuns =
    (registry.layering.defaults.timeout as number | false | undefined) ?? DEFAULT_TIMEOUT;
  return managed;
}

/** A fallback in the module's `commands` outranks the call's own. */
export function recoveryFor(
  managed: ManagedCommand,
  given: Recovery | false | undefined,
): Recovery | undefined {
  const keyed = managed.declared.keyed.fallback as Recovery | string | false | undefined;
  return (keyed === undefined || typeof keyed === 'string' ? given : keyed) || undefined;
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
    limit = parseOrThrow(`run("${managed.key}")`, perCallSchema, {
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
