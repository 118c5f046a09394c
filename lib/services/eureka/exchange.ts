import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { Client } from 'undici';
import type { Address } from '../instance.js';

const MAX_REPLY_SIZE = 64 * 1024 * 1024;

export interface EurekaRequest {
  readonly method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  /** Relative to the server's base URL. */
  readonly path: string;
  readonly body?: object;
}

export interface EurekaReply {
  readonly status: number;
  readonly text: string;
}

/**
 * One request on a connection of its own. They are far apart, and only a signal given to the
 * socket can also cut short a connection that is still being made.
 */
export async function exchange(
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
    return { status: reply.statusCode, text: new TextDecoder().decode(bytes) };
  } finally {
    await client.destroy();
  }
}
