import { compile, parse, type Keys, type PathFunction, type TokenData } from 'path-to-regexp';
import { textOf } from './encode-values.js';
import { badPathValue } from './unsendable.js';

/** An escape, or a character that path-to-regexp reserves but that a URL may hold. */
const LITERAL = /\\.|[+![\]]|:(?![$_"\p{ID_Start}])/gsu;
const QUERY_START = /(?<!\\)\?/;

function encodeSegment(value: unknown, name: string): string {
  const what = `the path value "${name}"`;
  if (value === undefined || value === null) throw badPathValue(`${what} is missing`);
  const text = textOf(value, what, badPathValue);
  // Servers and proxies resolve these, so the request would reach another resource.
  if (/^\.*$/.test(text)) throw badPathValue(`${what} is empty or only dots`);
  return encodeURIComponent(text);
}

function encodeSegments(value: unknown, name: string): string {
  const segments: unknown[] = typeof value === 'string' ? value.split('/') : [value].flat();
  if (segments.length === 0) return encodeSegment('', name);
  return segments.map((segment) => encodeSegment(segment, name)).join('/');
}

/** What the route already has percent-encoded stays as it is. */
function encodeText(text: string): string {
  return encodeURI(text).replaceAll(/%25(?=[\da-f]{2})/gi, '%');
}

function parsePath(path: string): TokenData | undefined {
  const escaped = path.replaceAll(LITERAL, (text) => (text.length > 1 ? text : `\\${text}`));
  try {
    return parse(escaped, { encodePath: encodeText });
  } catch {
    return undefined;
  }
}

/** A route in Nest's syntax, to be filled in rather than matched. It may end in a fixed query. */
export class PathTemplate {
  readonly names: string[];
  /** It stands for exactly one URL: it has no optional part, pattern or fragment. */
  readonly isValid: boolean;
  private readonly keys: Keys;
  private readonly toPath: PathFunction<Record<string, string>>;
  private readonly fixedQuery: string;

  constructor(prefix: string, route: string) {
    const [own = '', ...query] = route.split(QUERY_START);
    const path = `/${prefix}${own === '/' || own === '' ? '' : `/${own}`}`;
    const data = parsePath(path.replaceAll(/\/{2,}/g, '/'));
    const tokens = data?.tokens ?? [];
    this.fixedQuery = encodeText(query.join('?'));
    this.keys = tokens.filter((token) => token.type === 'param' || token.type === 'wildcard');
    this.names = this.keys.map(({ name }) => name);
    this.toPath = compile(data ?? '', { encode: false });
    this.isValid =
      data !== undefined &&
      tokens.every(({ type }) => type !== 'group') &&
      // In Nest 10, a `?` after a name made that name optional.
      query.every((part) => part !== '' && !part.startsWith('/')) &&
      !(prefix + route).includes('#');
  }

  /** @param query Already encoded. It follows the route's own. */
  fill(values: ReadonlyMap<string, unknown>, query: string): string {
    const { fixedQuery } = this;
    const segments: Record<string, string> = {};
    for (const { type, name } of this.keys)
      segments[name] = (type === 'param' ? encodeSegment : encodeSegments)(values.get(name), name);
    const search = fixedQuery && query ? `${fixedQuery}&${query}` : fixedQuery || query;
    return search === '' ? this.toPath(segments) : `${this.toPath(segments)}?${search}`;
  }
}
