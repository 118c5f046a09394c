const realErrors = new WeakMap<object, unknown>();

/** Notes that a user's own error replaces one that says what the dependency really answered. */
export function standIn(mapped: unknown, real: unknown): void {
  if (typeof mapped === 'object' && mapped !== null) realErrors.set(mapped, real);
}

/** The error to judge, and to read `Retry-After` from. */
export function realErrorOf(error: unknown): unknown {
  return realErrors.get(error as object) ?? error;
}
