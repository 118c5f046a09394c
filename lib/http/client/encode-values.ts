import { hasOnlyPrivateState } from './private-state.js';
import { unsendable } from './unsendable.js';

type Refuse = (why: string) => Error;

/** With the `u` flag, this matches only half of a pair, which no encoding can carry. */
const LONE_SURROGATE = /\p{Surrogate}/u;

/** As ids and decimals do. */
function hasOwnText(value: object): boolean {
  return typeof value.toString === 'function' && value.toString !== Object.prototype.toString;
}

/** One value of a path, a query, a header or a form, as text. */
export function textOf(value: unknown, what: string, refuse: Refuse = unsendable): string {
  if (value instanceof Date) {
    if (Number.isNaN(value.getTime())) throw refuse(`${what} is not a valid date`);
    return value.toISOString();
  }
  if (typeof value === 'function' || typeof value === 'symbol')
    throw refuse(`${what} is a ${typeof value}`);
  if (typeof value === 'object' && value !== null && (Array.isArray(value) || !hasOwnText(value)))
    throw refuse(`${what} is an object`);
  const text = String(value);
  if (LONE_SURROGATE.test(text)) throw refuse(`${what} is not valid text`);
  return text;
}

/** What one name stands for: each item of a list or a `Set`, and nothing for a missing value. */
export function itemsOf(value: unknown): unknown[] {
  const items = Array.isArray(value) || value instanceof Set ? [...(value as unknown[])] : [value];
  return items.filter((item) => item !== undefined && item !== null);
}

/** The named values of an object, a `Map`, `Headers`, `URLSearchParams` or `FormData`. */
export function entriesOf(values: unknown, what: string): [string, unknown][] {
  if (values === undefined || values === null) return [];
  if (typeof values !== 'object' || Array.isArray(values) || values instanceof Set)
    throw unsendable(`${what} must be an object of named values`);
  if (values instanceof Promise) throw unsendable(`${what} is a Promise; await it first`);
  if (Symbol.iterator in values) return [...(values as Iterable<[string, unknown]>)];
  if (hasOnlyPrivateState(values)) throw unsendable(`${what} has only private fields`);
  return Object.entries(values);
}

/** A query or a URL-encoded form. */
export function encodePairs(entries: Iterable<[string, unknown]>): string {
  const pairs: string[] = [];
  for (const [key, value] of entries) {
    const name = encodeURIComponent(textOf(key, 'a query or form name'));
    for (const item of itemsOf(value))
      pairs.push(`${name}=${encodeURIComponent(textOf(item, 'a query or form value'))}`);
  }
  return pairs.join('&');
}
