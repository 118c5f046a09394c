import { Agent, request, type IncomingMessage, type RequestOptions } from 'node:http';
import { text } from 'node:stream/consumers';

/** Far beyond every timeout in the system, so that only a lost request reaches it. */
const PATIENCE = 20_000;

/** It drops an idle connection well before the server does, so that no request races a close. */
export const agent = new Agent({ keepAlive: true, timeout: 1000 });

export interface Reply {
  status: number;
  noStore: boolean;
  body: string;
}

export interface SendOptions extends Pick<RequestOptions, 'signal'> {
  headers?: Record<string, string>;
  /** Makes it a POST. */
  json?: object;
}

export function open(url: string, { json, headers, signal }: SendOptions = {}) {
  return new Promise<IncomingMessage>((resolve, reject) => {
    const options = {
      agent,
      method: json ? 'POST' : 'GET',
      headers: { ...headers, ...(json && { 'content-type': 'application/json' }) },
      signal: signal ?? AbortSignal.timeout(PATIENCE),
    };
    request(url, options, resolve)
      .on('error', (error) => reject(new Error(`${url}: ${error.message}`)))
      .end(JSON.stringify(json));
  });
}

export async function send(url: string, options?: SendOptions): Promise<Reply> {
  const response = await open(url, options);
  const noStore = response.headers['cache-control'] === 'no-store';
  return { status: response.statusCode!, noStore, body: await text(response) };
}
