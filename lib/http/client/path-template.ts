import { encodeValue, unsendable } from './unsendable.js';

/** `:name`, `*name`, an escaped character, or a piece of text. */
const TOKEN = /([:*])([A-Za-z_$][\w$]*)|\\(.)|([^:*\\]+|.)/gsu;
const RESERVED = /[*{}()?#]/;

interface Placeholder {
  readonly name: string;
  /** A wildcard's value may span segments. */
  readonly isWildcard: boolean;
}

function encodeSegment(value: unknown, name: string): string {
  const what = `the path value "${name}"`;
  if (value === undefined || value === null) throw unsendable(`${what} is missing`);
  const encoded = encodeValue(value, what);
  // Servers and proxies resolve these, so the request would reach another resource.
  if (/^\.*$/.test(encoded)) throw unsendable(`${what} is empty or only dots`);
  return encoded;
}

function encodeSegments(value: unknown, name: string): string {
  const segments: unknown[] = typeof value === 'string' ? value.split('/') : [value].flat();
  if (segments.length === 0) return encodeSegment('', name);
  return segments.map((segment) => encodeSegment(segment, name)).join('/');
}

/** A route in Nest's syntax, to be filled in rather than matched. */
export class PathTemplate {
  readonly names: string[] = [];
  /** It has a part that stands for more than one path, such as an optional group. */
  readonly isPattern: boolean = false;
  private readonly parts: (string | Placeholder)[] = [];

  constructor(route: string) {
    for (const [, sigil, name, escaped, text = ''] of route.matchAll(TOKEN)) {
      if (name !== undefined) {
        this.names.push(name);
        this.parts.push({ name, isWildcard: sigil === '*' });
      } else {
        this.isPattern ||= RESERVED.test(text);
        // What the route already has percent-encoded stays as it is.
        this.parts.push(encodeURI(escaped ?? text).replaceAll(/%25(?=[\da-f]{2})/gi, '%'));
      }
    }
  }

  fill(values: Record<string, unknown>): string {
    let path = '';
    for (const part of this.parts) {
      if (typeof part === 'string') path += part;
      else path += (part.isWildcard ? encodeSegments : encodeSegment)(values[part.name], part.name);
    }
    return path;
  }
}
