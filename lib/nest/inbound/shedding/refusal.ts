import { OverloadedError } from '../../../errors.js';
import { OVERLOADED_HEADER } from '../../../wire-headers.js';
import type { RawResponse } from '../http-response.js';

interface FastifyReply {
  code(status: number): this;
  headers(headers: object): this;
  send(body: string): unknown;
}

// Made once and sent past the exception filters: a refusal must cost far less than an answer.
const ERROR = new OverloadedError('inbound', 1000);
const BODY = JSON.stringify(ERROR.getResponse());
const HEADERS = {
  'content-type': 'application/json; charset=utf-8',
  'content-length': String(Buffer.byteLength(BODY)),
  'cache-control': 'no-store',
  'retry-after': String(ERROR.retryAfter / 1000),
  [OVERLOADED_HEADER]: '1',
};

/** @param reply The platform's response, which is `response` itself except on Fastify. */
export function sendRefusal(reply: object, response: RawResponse): void {
  if (response.headersSent) return;
  if (reply === response) response.writeHead(ERROR.getStatus(), HEADERS).end(BODY);
  else (reply as FastifyReply).code(ERROR.getStatus()).headers(HEADERS).send(BODY);
}
