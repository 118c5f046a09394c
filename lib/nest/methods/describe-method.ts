import type { Type } from '@nestjs/common';
import { Observable } from 'rxjs';
import type { CommandSource } from '../../commands/declared-options.js';
import type { ReturnKind } from '../../options/command-options.js';
import { commandSchema, fallback, sharedEntries } from '../../options/command-schema.js';
import { flatten, merge, type FlatOptions } from '../../options/flat-options.js';
import type { Mistakes } from '../../options/mistakes.js';
import { section } from '../../options/schema-parts.js';
import { defaultsOf, type ResilientMethod } from './declarations.js';
import { traitsOf, type HandlerTraits } from './handler-traits.js';
import type { Adaptation, MethodAdapter } from './method-adapter.js';

const defaultsSchema = section({ ...sharedEntries, defaultFallback: fallback });

/** One `@Resilient` method of one concrete class, with its options checked. */
export interface MethodDescription {
  readonly method: ResilientMethod;
  readonly key: string;
  readonly source: CommandSource;
  readonly traits: HandlerTraits;
  readonly adaptation: Adaptation | undefined;
  /** What its declaration shows it to return. */
  readonly declaredKind: ReturnKind | undefined;
}

function declaredKindOf(
  { prototype, name, body }: ResilientMethod,
  traits: HandlerTraits,
): ReturnKind | undefined {
  const type = Reflect.getOwnMetadata('design:returntype', prototype, name) as Type | undefined;
  if (type === Promise || body.constructor.name === 'AsyncFunction') return 'promise';
  return type === Observable || type?.prototype instanceof Observable || traits.isEventStream
    ? 'observable'
    : undefined;
}

export function classOptionsOf(type: Type, mistakes: Mistakes): FlatOptions {
  const where = `${type.name} @ResilientDefaults`;
  return merge(
    defaultsOf(type).map((options) => flatten(mistakes.parse(where, defaultsSchema, options))),
  );
}

/** @param name How keys and messages name the method. */
export function describeMethod(
  type: Type,
  method: ResilientMethod,
  name: string,
  classOptions: FlatOptions,
  adapter: MethodAdapter,
  mistakes: Mistakes,
): MethodDescription {
  const layer = mistakes.parse(name, commandSchema, method.options);
  // A missing fallback should be listed along with the method's other mistakes.
  const named = (method.options as { fallback?: unknown } | null)?.fallback;
  const own =
    layer === undefined && typeof named === 'string' ? { fallback: named } : flatten(layer);
  const traits = traitsOf(type, method.name);
  const adaptation = adapter.adapt(type, method.name, mistakes);
  // Joining a batch is no work, and a cap on it would only keep calls out of the batch.
  const byKind = traits.isBatched ? { bulkhead: false } : {};
  const inherited = merge([...(adaptation?.layers.map(flatten) ?? []), classOptions, byKind]);
  if (adaptation?.givesStream && own.cache)
    mistakes.add(name, 'cache cannot keep a reply that is @Streamed');
  return {
    method,
    key: layer?.key ?? adaptation?.key ?? name,
    source: {
      name,
      inherited,
      own,
      isUnsafe: traits.isUnsafe,
      isKnownRead: traits.isKnownRead,
      givesStream: adaptation?.givesStream,
      keepsOwnOptions: layer?.key === undefined && adaptation?.key !== undefined,
    },
    traits,
    adaptation,
    declaredKind: declaredKindOf(method, traits),
  };
}
