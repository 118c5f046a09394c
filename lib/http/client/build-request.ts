import type { RequestHeaders } from '../request-headers.js';
import { boundaryOf, isForwardable, isStaleType, isStream } from '../transport/forwarding.js';
import { encodePairs, entriesOf, itemsOf, textOf } from './encode-values.js';
import type { Parameter, Route } from './route.js';

const NO_VALUES: ReadonlyMap<string, unknown> = new Map();

/** The arguments of one kind, by name. A later parameter outranks an earlier one. */
function gather(
  parameters: readonly Parameter[],
  args: unknown[],
  decorator: string,
): ReadonlyMap<string, unknown> {
  if (parameters.length === 0) return NO_VALUES;
  const values = new Map<string, unknown>();
  for (const { name, index } of parameters) {
    const argument = args[index];
    if (name !== undefined) {
      if (argument !== undefined) values.set(name, argument);
    } else if (argument instanceof URLSearchParams) {
      for (const key of argument.keys()) values.set(key, argument.getAll(key));
    } else {
      for (const [key, value] of entriesOf(argument, `the argument of ${decorator}`))
        values.set(key, value);
    }
  }
  return values;
}

/** The path and the query. */
export function pathOf({ template, path, query }: Route, args: unknown[]): string {
  const search = query.length > 0 ? encodePairs(gather(query, args, '@Query()')) : '';
  return template.fill(gather(path, args, '@Param()'), search);
}

/** The body before it is encoded. */
export function bodyOf({ body }: Route, args: unknown[]): unknown {
  const [first] = body;
  if (first === undefined) return undefined;
  return first.name === undefined
    ? args[first.index]
    : Object.fromEntries(gather(body, args, '@Body()'));
}

/** A stream cannot be searched for a boundary, so only the inbound request itself keeps one. */
function fitsBody(type: unknown, body: unknown): boolean {
  if (boundaryOf(type) === undefined || !isStream(body)) return !isStaleType(type, body);
  return (body as { headers?: RequestHeaders }).headers?.['content-type'] === type;
}

function addHeader(headers: RequestHeaders, name: string, value: unknown): void {
  const texts = itemsOf(value).map((item) =>
    item instanceof Date && !Number.isNaN(item.getTime())
      ? item.toUTCString()
      : textOf(item, 'a header value'),
  );
  if (texts.length > 0) headers[name] = texts.length === 1 ? texts[0]! : texts;
}

/** An object of headers may be an inbound request's, so what describes only that one is left out. */
export function addHeaderArguments(
  headers: RequestHeaders,
  route: Route,
  args: unknown[],
  body: unknown,
): void {
  for (const { name, index } of route.headers) {
    if (name !== undefined) {
      addHeader(headers, name.toLowerCase(), args[index]);
      continue;
    }
    for (const [given, value] of entriesOf(args[index], 'the argument of @Headers()')) {
      const header = given.toLowerCase();
      if (isForwardable(header) && (header !== 'content-type' || fitsBody(value, body)))
        addHeader(headers, header, value);
    }
  }
}
