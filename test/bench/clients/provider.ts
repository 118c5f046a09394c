// The instances of a service, each on its own loopback port.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { programInput } from '../harness.js';

export interface ProviderInput {
  instances: number;
  /** Of each reply, in bytes of JSON. */
  size?: number;
  /** `tail`: one request in 50 takes 500 ms longer. `failing`: all get 503. */
  behaviour?: 'tail' | 'failing';
  latency?: number;
  /** Each item has a 64-bit id. */
  longIds?: boolean;
}

const { instances, size = 1000, behaviour, latency = 0, longIds } = programInput<ProviderInput>();
const item = (id: number) => ({ id, name: 'x'.repeat(60), price: 9.99, inStock: true });
const items = Array.from({ length: Math.round(size / 110) }, (_, id) => item(id));
const text = JSON.stringify(items);
const body = Buffer.from(longIds ? text.replaceAll('"id":', '"id":90071992547409930') : text);
const headers = { 'content-type': 'application/json', 'content-length': body.length };
let requests = 0;

async function listen() {
  const server = createServer((request, response) => {
    const answer = () => response.writeHead(behaviour === 'failing' ? 503 : 200, headers).end(body);
    const delay = latency + (++requests % 50 === 0 && behaviour === 'tail' ? 500 : 0);
    if (delay > 0) setTimeout(answer, delay);
    else if (request.method === 'POST') request.resume().on('end', answer);
    else answer();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

process.on('message', () => process.send!(requests));
process.send!(await Promise.all(Array.from({ length: instances }, listen)));
