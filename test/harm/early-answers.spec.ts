import { Injectable } from '@nestjs/common';
import { Resilient } from 'nestjs-breakwater';
import { firstValueFrom, Observable, of } from 'rxjs';
import { expect, it, vi } from 'vitest';
import { boom, counted, never, track } from '../core/helpers.js';
import { startContext } from '../support/app.js';
import { startShop } from './support.js';

const fragile = { options: { defaults: { circuitBreaker: { minimumCalls: 1 } } } };

it.each([
  { timeout: 40, answersAt: 35 },
  { timeout: 1000, answersAt: 950 },
  { timeout: 10_000, answersAt: 9900 },
])(
  'under a timeout of $timeout ms, an inner fallback with I/O begins at $answersAt',
  async ({ timeout, answersAt }) => {
    const { resilience, clock } = await startContext();
    const fallback = async () => (await clock.sleep(2), clock.now() - 2);
    const inner = () => resilience.run({ key: 'inner', timeout, fallback }, never);
    const outer = track(resilience.run({ key: 'outer', timeout }, inner));
    await clock.advance(timeout);
    expect(outer.value).toBe(answersAt);
  },
);

it('the middle call finishes with the innermost fallback, even with I/O of its own', async () => {
  const { resilience, clock } = await startContext();
  const level = (key: string, work: () => Promise<unknown>) =>
    resilience.run({ key, fallback: () => `no ${key}` }, () =>
      work().finally(() => clock.sleep(2)),
    );
  const outer = track(level('a', () => level('b', () => level('c', never))));
  await clock.advance(1000);
  expect(outer.value).toBe('no c');
});

it('the attempt goes on to its own result, and no retry follows', async () => {
  const { resilience, clock } = await startContext(fragile);
  const bodies = {
    good: vi.fn(() => clock.sleep(960)),
    bad: vi.fn(() => clock.sleep(960).then(boom)),
  };
  const inner = (key: 'good' | 'bad') =>
    resilience.run({ key, retry: { delay: 1 }, fallback: () => 'spare' }, bodies[key]);
  const outer = track(
    resilience.run({ key: 'outer' }, () => Promise.all([inner('good'), inner('bad')])),
  );
  await clock.advance(2000);
  expect(outer.value).toEqual(['spare', 'spare']);
  expect(resilience.command('good').state).toBe('closed');
  expect(resilience.command('bad').state).toBe('open');
  expect(bodies.bad).toHaveBeenCalledOnce();
});

it('an Observable stays subscribed until its own first value', async () => {
  const ended = vi.fn();
  @Injectable()
  class Feed {
    @Resilient({ fallback: () => of('spare') })
    read(ready: Promise<void>): Observable<string> {
      return new Observable(
        (subscriber) => (void ready.then(() => subscriber.next('late')), ended),
      );
    }
  }
  const { app, resilience, clock } = await startContext({ ...fragile, providers: [Feed] });
  const outer = track(
    resilience.run({ key: 'outer' }, () => firstValueFrom(app.get(Feed).read(clock.sleep(970)))),
  );
  await clock.advance(960);
  expect(outer.value).toBe('spare');
  expect(ended).not.toHaveBeenCalled();
  await clock.advance(100);
  expect(ended).toHaveBeenCalledOnce();
  expect(resilience.command('Feed.read').state).toBe('closed');
});

it.each([
  ['has not had half of its timeout', { timeout: 2000 }],
  ['would not get its fallback', { fallbackIf: () => false }],
])('a call that %s keeps waiting', async (_, options) => {
  const { resilience, clock } = await startContext();
  const inner = () =>
    resilience.run({ key: 'inner', fallback: () => 'spare', ...options }, () =>
      clock.sleep(980).then(() => 'real'),
    );
  const outer = track(resilience.run({ key: 'outer' }, inner));
  await clock.advance(980);
  expect(outer.value).toBe('real');
});

it('a call whose parent has ended keeps waiting', async () => {
  const { resilience, clock } = await startContext();
  const audit = () =>
    void resilience.run({ key: 'audit', fallback: () => {} }, () => clock.sleep(980));
  const parent = () =>
    resilience.run({ key: 'parent' }, () => (audit(), void clock.sleep(1).then(audit)));
  track(resilience.run({ key: 'outer' }, () => parent().then(never)));
  await clock.advance(1000);
  expect(counted(resilience.command('audit'))).toEqual({ success: 2 });
});

it("a client's POST keeps waiting, where its GET answers", async () => {
  const spare = { fallback: () => 'spare' };
  const { resilience, clock, shop, upstream } = await startShop({
    commands: { 'Shop.get': spare, 'Shop.post': spare },
  });
  let get!: ReturnType<typeof track>, post!: ReturnType<typeof track>;
  track(
    resilience.run(
      { key: 'outer' },
      () => ((get = track(shop.get('hang'))), (post = track(shop.post('hang'))), never()),
    ),
  );
  await upstream.received(2);
  await clock.advance(999);
  expect(get.value).toBe('spare');
  expect(post.settled).toBe(false);
  await clock.advance(1);
});
