import { isDeepStrictEqual } from 'node:util';
import * as v from 'valibot';
import type { Mistakes } from './mistakes.js';
import { byName, section } from './schema-parts.js';

type Fields = Record<string, unknown>;

/** What is inside is checked later, with the module's own options. */
const named = byName(v.unknown());
const featureSchema = section({ services: named, commands: named, groups: named });

function isPlain(value: unknown): value is Fields {
  return (
    typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype
  );
}

/** Values are not quoted, since they may be credentials. */
function mergeFields(one: Fields, other: Fields, prefix: string, mistakes: Mistakes): Fields {
  const merged = new Map(Object.entries(one));
  for (const [name, value] of Object.entries(other)) {
    const present = merged.get(name);
    if (present === undefined) merged.set(name, value);
    else if (isPlain(present) && isPlain(value))
      merged.set(name, mergeFields(present, value, `${prefix}${name}.`, mistakes));
    else if (value !== undefined && !isDeepStrictEqual(present, value))
      mistakes.add(
        'ResilienceModule.forFeature',
        `${prefix}${name} conflicts with another forFeature or with forRoot; set it once`,
      );
  }
  return Object.fromEntries(merged);
}

/** Adds what each `forFeature` says to the module's options. They may repeat each other, but not differ. */
export function mergeFeatures(
  root: object | undefined,
  features: readonly unknown[],
  mistakes: Mistakes,
): object | undefined {
  return features.reduce<object | undefined>((merged, feature) => {
    const parsed = mistakes.parse('ResilienceModule.forFeature', featureSchema, feature);
    return mergeFields({ ...merged }, parsed ?? {}, '', mistakes);
  }, root);
}
