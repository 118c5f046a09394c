import { setTimeout } from 'node:timers/promises';
import type { StartCaller } from '../bench/balancing/callers.js';
import { freePort } from '../support/free-port.js';
import { Program } from './program.js';
import type { InstanceReport } from './programs/messages.js';
import { startTcpFront } from './tcp-front.js';

const CALLERS = 10;
/** Long enough for an instance that is back to get traffic before the next one goes. */
const BETWEEN_RESTARTS = 300;

export type Route = 'direct' | 'behind one TCP address';

/** Restarts three real processes in turn with SIGTERM, under GETs and POSTs. */
export async function rollOut(startCaller: StartCaller, route: Route, restarts: number) {
  const saved: string[] = [];
  const ports = [await freePort(), await freePort(), await freePort()];
  const start = async (index: number) => {
    const program = new Program<object, InstanceReport>(
      'rolled-instance',
      { port: ports[index], fastify: index === 1 },
      (report) => report.type === 'write' && saved.push(report.id),
    );
    await program.next('listening');
    return program;
  };
  const programs = await Promise.all([0, 1, 2].map(start));
  const front = route === 'direct' ? undefined : await startTcpFront(ports);
  const urls = front ? [front.url] : ports.map((port) => `http://127.0.0.1:${port}`);
  const caller = await startCaller(urls);

  const lost: string[] = [];
  const confirmed: string[] = [];
  let requests = 0;
  const done = new AbortController();
  const keepCalling = async () => {
    while (!done.signal.aborted) {
      const id = String(++requests);
      const isWrite = requests % 2 === 0;
      try {
        await (isWrite ? caller.post({ id }) : caller.get());
        if (isWrite) confirmed.push(id);
      } catch (error) {
        lost.push(`${isWrite ? 'POST' : 'GET'} ${id}: ${(error as Error).message}`);
        await setTimeout(20);
      }
    }
  };
  const calling = Promise.all(Array.from({ length: CALLERS }, keepCalling));
  for (let restart = 0; restart < restarts; restart++) {
    await setTimeout(BETWEEN_RESTARTS);
    await programs[restart % 3]!.end('SIGTERM');
    programs[restart % 3] = await start(restart % 3);
  }
  done.abort();
  await calling;
  await caller.stop();
  front?.stop();
  await Promise.all(programs.map((program) => program.end('SIGTERM')));

  const distinct = new Set(saved);
  lost.push(...confirmed.filter((id) => !distinct.has(id)).map((id) => `POST ${id}: not saved`));
  return { requests, lost, repeated: saved.length - distinct.size };
}
