// Answers `/file` with 1 GB, a PUT with the size of its body, and all else with 1 KB of JSON.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { programInput } from '../harness.js';
import { countBytes, gigabyte } from './gigabyte.js';

programInput();
const items = JSON.stringify(Array.from({ length: 10 }, (_, id) => ({ id, name: 'x'.repeat(80) })));
const server = createServer(async (request, response) => {
  if (request.method === 'GET' && request.url === '/file') return void gigabyte().pipe(response);
  response.setHeader('content-type', 'application/json');
  response.end(request.method === 'PUT' ? String(await countBytes(request)) : items);
});
await once(server.listen(0, '127.0.0.1'), 'listening');
process.send!(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
