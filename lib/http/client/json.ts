import { isInteger, parse, stringify } from 'lossless-json';
import { Stream } from 'node:stream';
import { hasOnlyPrivateState } from './private-state.js';
import { unsendable } from './unsendable.js';

const KEEP_DIGITS: Parameters<typeof parse>[2] = {
  parseNumber(digits) {
    const value = Number(digits);
    return Number.isSafeInteger(value) || !isInteger(digits) ? value : digits;
  },
  onDuplicateKey: ({ newValue }) => newValue,
};

function hasHugeNumber(value: unknown): boolean {
  if (typeof value === 'number') return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  if (typeof value !== 'object' || value === null) return false;
  if (Array.isArray(value)) return value.some(hasHugeNumber);
  for (const key in value) {
    const field = (value as Record<string, unknown>)[key];
    // A call for each plain field would slow the walk.
    if (
      typeof field === 'number'
        ? Math.abs(field) > Number.MAX_SAFE_INTEGER
        : typeof field === 'object' && hasHugeNumber(field)
    )
      return true;
  }
  return false;
}

/** Like `JSON.parse`, except that an integer which a number would round becomes a decimal string. */
export function parseJson(text: string): unknown {
  const value: unknown = JSON.parse(text);
  // The lossless parser is many times slower, so only a text that needs it is read again.
  return hasHugeNumber(value) ? parse(text, null, KEEP_DIGITS) : value;
}

/** The built-in kind of an object, such as `Map`. It is `Object` for ordinary classes too. */
export function kindOf(value: object): string {
  return Object.prototype.toString.call(value).slice('[object '.length, -1);
}

/** Whether `JSON.stringify` would write all of it. */
function isPlainData(value: unknown): boolean {
  if (typeof value === 'number') return Number.isFinite(value);
  if (typeof value !== 'object' || value === null) return typeof value !== 'bigint';
  if (Array.isArray(value)) return value.every(isPlainData);
  if (value instanceof Date) return !Number.isNaN(value.getTime());
  const fields = value as Record<string, unknown>;
  if (fields.toJSON !== undefined) return false;
  if (
    value.constructor !== Object &&
    (value instanceof Stream || kindOf(value) !== 'Object' || hasOnlyPrivateState(value))
  )
    return false;
  for (const key in fields) if (!isPlainData(fields[key])) return false;
  return true;
}

/** Says what in a body has no JSON form. */
class NotJson extends Error {}

/** Gives a `Set` or a `Map` a JSON form, and refuses what would be written as `{}` or `null`. */
function withJsonForm(_key: string, given: unknown): unknown {
  if (given instanceof Date && Number.isNaN(given.getTime())) throw new NotJson('an invalid date');
  const converts = given as { toJSON?: () => unknown } | null;
  const value =
    typeof given === 'object' && typeof converts?.toJSON === 'function' ? converts.toJSON() : given;
  if (typeof value === 'number' && !Number.isFinite(value)) throw new NotJson(String(value));
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  if (value instanceof Stream) throw new NotJson('a stream');
  const kind = kindOf(value);
  if (kind === 'Set') return [...(value as Set<unknown>)];
  if (kind === 'Map') {
    const map = value as Map<unknown, unknown>;
    if ([...map.keys()].some((key) => Object(key) === key))
      throw new NotJson('a Map whose keys are objects');
    return Object.fromEntries(map);
  }
  if (kind !== 'Object' && Object.keys(value).length === 0)
    throw new NotJson(`an object of the kind ${kind}`);
  if (hasOnlyPrivateState(value))
    throw new NotJson('an object with only private fields and no toJSON');
  return value;
}

/** Like `JSON.stringify`, except that nothing is lost: a `bigint` is a number, and a `Set` a list. */
export function stringifyJson(body: unknown): string {
  let text: string | undefined;
  try {
    text = isPlainData(body) ? JSON.stringify(body) : stringify(body, withJsonForm);
  } catch (error) {
    const why =
      error instanceof NotJson
        ? `holds ${error.message}`
        : error instanceof RangeError
          ? 'is circular or too large'
          : 'has a getter or a toJSON that threw';
    throw unsendable(`its body cannot be written as JSON, since it ${why}`);
  }
  if (text === undefined) throw unsendable(`its body is a ${typeof body} that has no JSON form`);
  return text;
}
