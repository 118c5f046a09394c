/** Without the fields that are not set, so that it can be spread over other values. */
export function defined<T extends object>(fields: T): T {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as T;
}

export function unlessEmpty<T extends object>(fields: T): T | undefined {
  const set = defined(fields);
  return Object.keys(set).length > 0 ? set : undefined;
}
