import type { ServerResponse } from 'node:http';
import { gzipSync } from 'node:zlib';

const JSON_TYPE = { 'content-type': 'application/json' };
const GZIP = { ...JSON_TYPE, 'content-encoding': 'gzip' };
/** Valid JSON, so that only the framing tells that a reply with this body is not whole. */
const PART = '["spoiled"]';

/** The ways in which an instance gets a reply wrong. */
export const SPOILERS: Record<string, (response: ServerResponse) => unknown> = {
  'status 500': (response) => response.writeHead(500, JSON_TYPE).end(PART),
  'status 503': (response) => response.writeHead(503, JSON_TYPE).end(PART),
  reset: (response) => response.socket?.resetAndDestroy(),
  'closed with no reply': (response) => response.socket?.end(),
  'headers cut short': (response) => response.socket?.end('HTTP/1.1 200 OK\r\ncontent-ty'),
  'body cut short': (response) =>
    response
      .writeHead(200, { ...JSON_TYPE, 'content-length': 100 })
      .write(PART, () => response.socket?.end()),
  'chunks cut short': (response) =>
    response.writeHead(200, JSON_TYPE).write(PART, () => response.destroy()),
  'body that never ends': (response) => response.writeHead(200, JSON_TYPE).write(PART),
  'bad JSON': (response) => response.writeHead(200, JSON_TYPE).end('{"id":'),
  'bad gzip': (response) => response.writeHead(200, GZIP).end(PART),
  'gzip cut short': (response) => response.writeHead(200, GZIP).end(gzipSync(PART).subarray(0, 16)),
  'not HTTP': (response) => response.socket?.write('220 ready\r\n\r\n'),
  'bad chunk size': (response) =>
    response.socket?.write('HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\nzz\r\n'),
};
