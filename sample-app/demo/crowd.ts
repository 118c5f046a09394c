// A worker thread that browses and pays at a steady rate, whether or not the app keeps up.
import { setTimeout as sleep } from 'node:timers/promises';
import { parentPort, workerData } from 'node:worker_threads';

export interface Crowd {
  url: string;
  seconds: number;
  pagesPerSecond: number;
}

interface Tally {
  served: number;
  refused: number;
  failed: number;
}

export type CrowdReport = Record<'browsing' | 'payments' | 'health', Tally>;

const { url, seconds, pagesPerSecond } = workerData as Crowd;

async function visit(method: string, path: string): Promise<keyof Tally> {
  try {
    const response = await fetch(url + path, { method });
    await response.arrayBuffer();
    return response.ok ? 'served' : response.status === 503 ? 'refused' : 'failed';
  } catch {
    return 'failed';
  }
}

async function send(perSecond: number, method: string, path: string): Promise<Tally> {
  const start = performance.now();
  const visits: Promise<keyof Tally>[] = [];
  while (visits.length < seconds * perSecond) {
    const early = start + (visits.length * 1000) / perSecond - performance.now();
    if (early > 0) await sleep(early);
    visits.push(visit(method, path));
  }
  const tally: Tally = { served: 0, refused: 0, failed: 0 };
  for (const outcome of await Promise.all(visits)) tally[outcome]++;
  return tally;
}

const [browsing, payments, health] = await Promise.all([
  send(pagesPerSecond, 'GET', '/demo/browse'),
  send(20, 'POST', '/payments/alice/charge'),
  send(5, 'GET', '/health'),
]);
parentPort!.postMessage({ browsing, payments, health } satisfies CrowdReport);
