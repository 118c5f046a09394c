/** Without the fields that are not set, so that it can be spread over other values. */
export function defined<T extends object>(fields: T): T {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as T;
}

export function unlessEmpty<T extends object>(fields: T): T | undefined {
  const set = defined(fields);
  return Object.keys(set).length > 0 ? set : undefined;
}

/** Merges maps of options by name and field, weakest first. `identify` says which names are one. */
export function mergeByName<T extends object>(
  maps: readonly (Record<string, T> | undefined)[],
  identify: (name: string) => string = String,
): Record<string, T> | undefined {
  const merged = new Map<string, [string, T]>();
  for (const [name, options] of maps.flatMap((map) => Object.entries(map ?? {}))) {
    const [first, weaker] = merged.get(identify(name)) ?? [name];
    merged.set(identify(name), [first, { ...weaker, ...options }]);
  }
  return unlessEmpty(Object.fromEntries(merged.values()));
}
