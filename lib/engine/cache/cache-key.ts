/** Arguments with more parts than this are not worth comparing, and may well be circular. */
const MAX_PARTS = 10_000;
const MAX_DEPTH = 32;

const identities = new WeakMap<object, number>();
let lastIdentity = 0;

export function identityOf(value: object): string {
  if (!identities.has(value)) identities.set(value, ++lastIdentity);
  return `@${identities.get(value)}`;
}

class Incomparable extends Error {}

/** Text that two values share only if they are equal, or nothing if that cannot be told. */
export function keyOf(root: unknown): string | undefined {
  let parts = 0;

  function write(value: unknown, depth: number): string {
    if (++parts > MAX_PARTS || depth > MAX_DEPTH || typeof value === 'symbol')
      throw new Incomparable();
    if (typeof value === 'string') return JSON.stringify(value);
    if (typeof value === 'function') return identityOf(value);
    if (typeof value === 'bigint') return `${value}n`;
    if (typeof value !== 'object' || value === null)
      return Object.is(value, -0) ? '-0' : String(value as number);

    const list = (items: Iterable<unknown>): string =>
      `[${Array.from(items, (item) => write(item, depth + 1)).join()}]`;
    if (Array.isArray(value)) return list(value);
    if (value instanceof Date) return `Date(${value.getTime()})`;
    if (value instanceof URL || value instanceof URLSearchParams)
      return value.constructor.name + list([value.toString()]);
    if (value instanceof Map || value instanceof Set) return value.constructor.name + list(value);
    if (value instanceof Uint8Array) return `Bytes(${Buffer.from(value).toString('base64')})`;

    const fields = value as Record<PropertyKey, unknown>;
    const names = [...Object.keys(value).toSorted(), ...Object.getOwnPropertySymbols(value)];
    const prototype: unknown = Object.getPrototypeOf(value);
    // An instance may hide state in private fields, so only the same, unchanged one is equal.
    const isPlain = prototype === null || Object.getPrototypeOf(prototype) === null;
    return (
      (isPlain ? '{}' : identityOf(value)) + list(names.flatMap((name) => [name, fields[name]]))
    );
  }

  try {
    return write(root, 0);
  } catch (error) {
    if (error instanceof Incomparable) return undefined;
    throw error;
  }
}
