import { unescape } from 'node:querystring';

export interface ServerAddress {
  /** Without credentials, so it may be logged. Its path ends with a slash. */
  readonly base: URL;
  readonly authorization: string | undefined;
}

export const SERVER_URL =
  'an http or https URL with no query, with any , / ? or # in its password percent-encoded';

export function parseServerUrl(text: unknown): ServerAddress | undefined {
  if (typeof text !== 'string' || !URL.canParse(text)) return undefined;
  const { protocol, origin, pathname, search, hash, username, password } = new URL(text);
  // An unescaped password spills into these, and leaves its beginning in the place of the host.
  if (!/^https?:$/.test(protocol) || search || hash || pathname.includes('@')) return undefined;
  const credentials = Buffer.from(`${unescape(username)}:${unescape(password)}`);
  return {
    base: new URL(origin + pathname.replace(/\/?$/, '/')),
    authorization: username || password ? `Basic ${credentials.toString('base64')}` : undefined,
  };
}
