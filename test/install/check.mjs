// Starts a built app beside a products service, breaks that service, and checks the answers.
// Usage: node check.mjs <main.js | peers.js | needs-terminus.js> [renamed]
import { deepEqual, equal, match, notEqual, ok } from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { parse } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const [program, renamed] = process.argv.slice(2);

async function listen(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return server;
}

let status = 200;
let requests = 0;
const products = await listen((_, response) => {
  requests++;
  response.writeHead(status, { 'content-type': 'application/json' }).end('["anchor"]');
});
const spare = await listen();
const { port } = spare.address();
await once(spare.close(), 'close');

const env = { PORT: port, PRODUCTS_URL: `http://127.0.0.1:${products.address().port}` };
const app = spawn(process.execPath, [program], { env, timeout: 60_000 });
const closed = once(app, 'close');
let output = '';
for (const stream of [app.stdout, app.stderr]) stream.on('data', (chunk) => (output += chunk));

const get = (path) => fetch(`http://127.0.0.1:${port}${path}`);
const read = async (path) => (await get(path)).json();

async function started() {
  while (!(await get('/').catch(() => {}))) {
    equal(app.exitCode ?? app.signalCode, null, 'the app has stopped');
    await sleep(50);
  }
}

async function opensTheCircuit() {
  deepEqual(await read('/orders'), ['anchor']);
  status = 500;
  for (let call = 0; call < 20; call++) deepEqual(await read('/orders'), []);
  const before = requests;
  deepEqual(await read('/orders'), []);
  equal(requests, before, 'an open circuit sends nothing');
}

const checks = {
  async main() {
    await started();
    await opensTheCircuit();
  },
  async peers() {
    await started();
    if (program.startsWith('dist/')) equal((await get('/ping')).status, 200);
    await opensTheCircuit();
    const [key] = (await read('/health')).details.resilience.open;
    (renamed ? notEqual : equal)(key, 'OrdersController.list');
    match(key, /\.list$/);
    ok((await (await get('/metrics')).text()).includes(`"${key}"`));
    match(await (await get('/resilience')).text(), /<script/);
  },
  async 'needs-terminus'() {
    deepEqual(await closed, [1, null]);
    match(output, /npm install @nestjs\/terminus/);
  },
};

try {
  await checks[parse(program).name]();
  console.log(`passed on Node ${process.version}: ${program}`);
} catch (error) {
  console.error(`failed on Node ${process.version}: ${program}\n${output.slice(-3000)}`);
  throw error;
} finally {
  app.kill('SIGKILL');
  products.close();
  products.closeAllConnections();
}
