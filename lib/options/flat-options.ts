import type { Layer } from './command-schema.js';

/**
 * Options by dotted path, so that layers merge field by field with a plain spread. A section's own
 * path holds whether it is on: `{ retry: { attempts: 2 } }` is `retry: true, 'retry.attempts': 2`.
 */
export type FlatOptions = Readonly<Record<string, unknown>>;

export function flatten(layer: Layer | undefined): FlatOptions {
  const flat: Record<string, unknown> = {};
  const visit = (section: object, prefix: string): void => {
    for (const [name, value] of Object.entries(section)) {
      const isSection = typeof value === 'object' && !Array.isArray(value);
      flat[prefix + name] = isSection || value;
      if (isSection) visit(value as object, `${prefix}${name}.`);
    }
  };
  visit(layer ?? {}, '');
  return flat;
}

export function merge(layers: Iterable<FlatOptions>): FlatOptions {
  return Object.assign({}, ...layers) as FlatOptions;
}

export function without(flat: FlatOptions, paths: readonly string[]): FlatOptions {
  return Object.fromEntries(Object.entries(flat).filter(([path]) => !paths.includes(path)));
}
