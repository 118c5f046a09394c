import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { Client } from 'undici';
import { parseAddress, type Address } from '../instance.js';

const MAX_REPLY_SIZE = 64 * 1024 * 1024;
const MAX_REDIRECTS = 5;
const REDIRECTS = [301, 302, 307, 308];

export interface EurekaRequest {
  readonly method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  /** Relative to the server's base URL. */
  readonly path: string;
  readonly body?: object;
}

export interface EurekaReply {
  readonly status: number;
  readonly text: string;
  readonly location?: string;
}

/**
 * One request on a connection of its own. They are far apart, and only a signal given to the
 * socket can also cut short a connection that is still being made.
 */
async function send(
  { origin, basePath, authorization }: Address,
  { method, path, body }: EurekaRequest,
  signal: AbortSignal,
): Promise<EurekaReply> {
  const client = new Client(origin, { connect: { signal }, maxResponseSize: MAX_REPLY_SIZE });
  try {
    const reply = await client.request({
      method,
      path: `${basePath}/${path}`,
      headers: {
        accept: 'application/json',
        'accept-encoding': 'gzip',
        'content-type': body && 'application/json',
        authorization,
      },
      body: body && JSON.stringify(body),
      signal,
    });
    const sent = await reply.body.bytes();
    const bytes =
      reply.headers['content-encoding'] === 'gzip' && sent.length > 0
        ? await promisify(gunzip)(sent, { maxOutputLength: MAX_REPLY_SIZE })
        : sent;
    const [location] = [reply.headers.location].flat();
    return { status: reply.statusCode, text: new TextDecoder().decode(bytes), location };
  } finally {
    await client.destroy();
  }
}

/**
 * The server that a redirect names. As for the Java client, it must lead to a registry's `apps`:
 * a login page's 200 would pass for a registration. Credentials stay with their host, and HTTPS
 * is never left.
 */
function redirectOf({ status, location }: EurekaReply, from: Address): Address | undefined {
  if (!REDIRECTS.includes(status) || !location || !URL.canParse(location, from.origin))
    return undefined;
  const [old, url] = [new URL(from.origin), new URL(location, from.origin)];
  const basePath = /^(.*)\/apps(?:\/[^/]*){0,2}$/.exec(url.pathname)?.[1];
  if (basePath === undefined || (old.protocol === 'https:' && url.protocol !== 'https:'))
    return undefined;
  const isUpgrade = url.hostname === old.hostname && url.protocol !== old.protocol;
  const authorization = url.origin === old.origin || isUpgrade ? from.authorization : undefined;
  const to = parseAddress(url.origin + basePath);
  return to && { ...to, authorization };
}

/** Sends a request, and sends the same one again wherever a redirect leads. */
export async function exchange(
  address: Address,
  request: EurekaRequest,
  signal: AbortSignal,
): Promise<EurekaReply> {
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const reply = await send(address, request, signal);
    const next = redirectOf(reply, address);
    if (next === undefined) return reply;
    address = next;
  }
  throw new Error(`more than ${MAX_REDIRECTS} redirects`);
}
