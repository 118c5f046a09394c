import * as v from 'valibot';
import { suggest } from './nearest.js';

/** Milliseconds, or a string with a unit: `'250ms'`, `'2s'`, `'1m'`, `'1h'`, `'1d'`. */
export type Duration = number | string;
/** A number, or one written as a string, as it comes from an environment variable. */
export type Numeric = number | string;

type Schema<T> = v.GenericSchema<unknown, T>;
type Section<E extends Record<string, Schema<unknown>>> = { [K in keyof E]?: v.InferOutput<E[K]> };
// Each option's own type gives the real signature.
export type AnyFunction = (...args: never[]) => unknown;

/** Node runs a longer timer at once. */
const LONGEST_TIMER = 2 ** 31 - 1;
const UNITS: Record<string, number> = { ms: 1, s: 1e3, m: 6e4, h: 36e5, d: 864e5 };

function toMilliseconds(input: unknown): number {
  if (typeof input === 'number') return input;
  const match = typeof input === 'string' && /^(\d*\.?\d+)\s*(ms|s|m|h|d)?$/i.exec(input.trim());
  return match ? Number(match[1]) * UNITS[match[2]?.toLowerCase() ?? 'ms']! : NaN;
}

function toNumber(input: unknown): number {
  if (typeof input === 'number') return input;
  return typeof input === 'string' && input.trim() !== '' ? Number(input) : NaN;
}

/** Only plain values are quoted, since an object may hold credentials. */
function shown(input: unknown): string {
  if (typeof input === 'string') return JSON.stringify(input);
  if (typeof input === 'function') return 'a function';
  if (typeof input !== 'object' || input === null) return String(input);
  return Array.isArray(input) ? 'a list' : 'an object';
}

export function mustBe(expected: string): (issue: { input: unknown }) => string {
  return ({ input }) => `must be ${expected}, not ${shown(input)}`;
}

function measure(
  convert: (input: unknown) => number,
  accept: (value: number) => boolean,
  message: (issue: { input: unknown }) => string,
): Schema<number> {
  return v.pipe(
    v.custom((input) => accept(convert(input)), message),
    v.transform(convert),
  );
}

export function isTimerDelay(ms: number): boolean {
  return ms > 0 && ms <= LONGEST_TIMER;
}

export const duration = measure(
  toMilliseconds,
  isTimerDelay,
  mustBe('a duration above zero and up to 24 days, such as 250, "250ms" or "2s"'),
);

export const durationOrZero = measure(
  toMilliseconds,
  (ms) => ms === 0 || isTimerDelay(ms),
  mustBe('a duration up to 24 days, such as 0, "250ms" or "2s"'),
);

export function count(least: number): Schema<number> {
  const accept = (value: number): boolean => Number.isSafeInteger(value) && value >= least;
  return measure(toNumber, accept, mustBe(`a whole number, ${least} or more`));
}

export function percent(least: 0 | 1): Schema<number> {
  return measure(
    toNumber,
    (value) => (value === least || value >= 1) && value <= 100,
    (issue) => {
      const value = toNumber(issue.input);
      const meant = +(value * 100).toFixed(2);
      const hint = value > 0 && value < 1 ? `; if you mean ${meant}%, write ${meant}` : '';
      return mustBe(`a percentage from ${least} to 100`)(issue) + hint;
    },
  );
}

export const flag: Schema<boolean> = v.pipe(
  v.custom(
    (input) => typeof input === 'boolean' || input === 'true' || input === 'false',
    mustBe('true or false'),
  ),
  v.transform((input) => input === true || input === 'true'),
);

export const name: Schema<string> = v.custom<string>(
  (input) => typeof input === 'string' && input.trim() !== '',
  mustBe('a string that is not empty'),
);

export function callback<F extends AnyFunction>(): Schema<F> {
  return v.custom<F>((input) => typeof input === 'function', mustBe('a function'));
}

export function oneOf<const T extends string>(...values: T[]): Schema<T> {
  return v.picklist(values, mustBe(values.map((value) => `"${value}"`).join(' or ')));
}

const anObject = v.custom<Record<string, unknown>>(
  (input) => typeof input === 'object' && input !== null && !Array.isArray(input),
  mustBe('an object'),
);

/** An object whose entries are each checked by the schema that `schemaFor` gives their key. */
function entriesOf(schemaFor: (key: string) => Schema<unknown>): Schema<unknown> {
  return v.pipe(
    anObject,
    v.rawTransform(({ dataset: { value: input }, addIssue }) => {
      const output: [string, unknown][] = [];
      for (const [key, value] of Object.entries(input)) {
        if (value === undefined) continue;
        const result = v.safeParse(schemaFor(key), value);
        if (result.success) output.push([key, result.output]);
        for (const { message, path = [] } of result.issues ?? []) {
          addIssue({
            message,
            path: [{ type: 'object', origin: 'value', input, key, value }, ...path],
          });
        }
      }
      return Object.fromEntries(output);
    }),
  );
}

/** An object of optional entries. `undefined` means not set; an unknown name is a mistake. */
export function section<E extends Record<string, Schema<unknown>>>(entries: E): Schema<Section<E>> {
  return entriesOf((key) =>
    Object.hasOwn(entries, key)
      ? entries[key]!
      : v.never(`is not an option${suggest(key, Object.keys(entries))}`),
  ) as Schema<Section<E>>;
}

/** An object keyed by the user's own names. */
export function byName<T>(schema: Schema<T>): Schema<Record<string, T>> {
  return entriesOf(() => schema) as Schema<Record<string, T>>;
}

/** Accepts `false` as well, to turn the option off. */
export function orOff<T>(schema: Schema<T>): Schema<T | false> {
  return v.lazy((input) => (input === false || input === 'false' ? flag : schema)) as Schema<
    T | false
  >;
}

/** A section that `true` turns on with its defaults and `false` turns off. */
export function switchable<T extends object>(schema: Schema<T>): Schema<T | false> {
  const defaults = v.pipe(
    v.unknown(),
    v.transform(() => ({})),
    schema as v.GenericSchema<object, T>,
  );
  return v.lazy((input) => (input === true || input === 'true' ? defaults : orOff(schema)));
}
