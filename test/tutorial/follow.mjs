// Follows docs/tutorial.md from its second step, in an app that `nest new` has made. It saves the
// page's files, runs its commands, and expects its output. Only the ports differ.
import { equal, ok } from 'node:assert/strict';
import { execSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

const spare = [createServer().listen(0), createServer().listen(0)];
const [appPort, productsPort] = spare.map((server) => server.address().port);
await Promise.all(spare.map((server) => once(server.close(), 'close')));

const page = readFileSync(new URL('../../docs/tutorial.md', import.meta.url), 'utf8').replaceAll(
  /\b(3000|4001)\b/g,
  (port) => (port === '3000' ? appPort : productsPort),
);
const blocks = [...page.matchAll(/^```(\w+)\n(.*?)^```/gms)].slice(1);

const terminals = [];

/** Runs a command that does not end, until its server answers. */
async function openTerminal(command, url) {
  const env = { ...process.env, PORT: appPort };
  const child = spawn('bash', ['-c', command], { env, detached: true });
  const terminal = { child, output: '' };
  terminals.push(terminal);
  for (const stream of [child.stdout, child.stderr])
    stream.on('data', (chunk) => (terminal.output += chunk));
  await until(async () => (await fetch(url).catch(() => {}))?.ok, `${url} answers`, 120_000);
}

async function until(condition, what, patience = 5000) {
  const deadline = Date.now() + patience;
  while (!(await condition())) {
    ok(Date.now() < deadline && terminals.every(({ child }) => child.exitCode === null), what);
    await sleep(100);
  }
}

const servers = [`http://127.0.0.1:${productsPort}/`, /<(http:.*)>/.exec(page)[1]];
let printed;

try {
  for (const { 1: kind, 2: text, index } of blocks) {
    if (kind === 'js' || kind === 'ts') {
      const names = [...page.slice(0, index).matchAll(/(?:Save this as|Replace) `(.*?)`/g)];
      writeFileSync(names.at(-1)[1], text);
    } else if (kind === 'sh' && servers.length > 0) await openTerminal(text, servers.shift());
    else if (kind === 'sh') printed = execSync(text, { shell: 'bash', stdio: 'pipe' }).toString();
    else if (kind === 'text') equal(printed.trim(), text.trim());
    else await until(() => terminals[1].output.includes(text.trim()), `the app logs ${text}`);
  }
  const reached = terminals[0].output.match(/\(broken\)/g).length;
  ok(reached >= 18 && reached <= 22, `about 20 calls reach the broken service, not ${reached}`);
  console.log(`passed on Node ${process.version}: the tutorial`);
} catch (error) {
  for (const { output } of terminals) console.error(output);
  throw error;
} finally {
  // Each has a process group of its own, since `npm start` leaves its children behind.
  for (const { child } of terminals) if (child.exitCode === null) process.kill(-child.pid);
}
