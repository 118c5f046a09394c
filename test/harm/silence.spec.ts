import { NotFoundException } from '@nestjs/common';
import type { ResilienceEvent } from 'nestjs-breakwater';
import { expect, it } from 'vitest';
import { never, repeat, track } from '../core/helpers.js';
import { startShop, type Shop } from './support.js';

const FAILURES: [cause: string, key: string, send: (app: Shop) => Promise<unknown>][] = [
  ['503', 'Shop.get', ({ shop }) => shop.get('fail')],
  ['401', 'Shop.get', ({ shop }) => shop.get('deny')],
  ['ECONNREFUSED', 'Down.post', ({ down }) => down.post()],
  [
    '503',
    'axios',
    ({ resilience, http }) => resilience.run({ key: 'axios' }, () => http.get('fail')),
  ],
  [
    '401',
    'axios',
    ({ resilience, http }) => resilience.run({ key: 'axios' }, () => http.get('deny')),
  ],
  [
    'ECONNREFUSED',
    'fetch',
    ({ resilience, downUrl }) => resilience.run({ key: 'fetch' }, () => fetch(downUrl)),
  ],
];

it.each(FAILURES)(
  '%s from %s is logged once, and is in the stats and the events',
  async (cause, key, send) => {
    const app = await startShop();
    const events: ResilienceEvent[] = [];
    app.resilience.events$.subscribe((event) => events.push(event));
    await repeat(3, () => send(app));
    expect(app.logs.filter((line) => line.startsWith(`warn ${key} `))).toEqual([
      expect.stringContaining(cause),
    ]);
    expect(app.resilience.command(key).stats()).toMatchObject({
      causes: { [cause]: 3 },
      lastError: { cause },
    });
    expect(events).toMatchObject([
      { key, cause },
      { key, cause },
      { key, cause },
    ]);
  },
);

it('a timeout with no fallback is logged, and later says how many lines it left out', async () => {
  const { resilience, clock, logs } = await startShop();
  const timeOut = (calls: number) => {
    for (let call = 0; call < calls; call++) track(resilience.run({ key: 'slow' }, never));
    return clock.advance('10s');
  };
  await timeOut(3);
  await timeOut(1);
  expect(logs.filter((line) => line.includes('slow'))).toEqual([
    expect.stringContaining('slow failed with CommandTimeoutError: slow timed out after 1000 ms'),
    expect.stringContaining('(2 similar lines left out)'),
  ]);
});

it("the app's own 4xx is no failure, and is not logged", async () => {
  const { resilience, logs } = await startShop();
  await repeat(1, () =>
    resilience.run({ key: 'find' }, () => Promise.reject(new NotFoundException())),
  );
  expect(logs.filter((line) => line.includes('find'))).toEqual([]);
  expect(resilience.command('find').stats().causes).toEqual({});
});

it.each([
  'Failed query: insert into users values ($1)\nparams: secret',
  '\nInvalid `prisma.user.create()` invocation:\n\n{ password: "secret" }',
  'Request cannot be constructed from a URL that includes credentials: http://user:secret@host/',
])('the values that a library quotes in its message stay out of the log', async (message) => {
  const { resilience, logs } = await startShop();
  await repeat(1, () => resilience.run({ key: 'save' }, () => Promise.reject(new Error(message))));
  expect(logs.filter((line) => line.includes('save'))).toEqual([
    expect.stringContaining(message.trim().slice(0, 20)),
  ]);
  expect(logs.join()).not.toContain('secret');
});
