import { Injectable } from '@nestjs/common';
import { currentCall, Resilient } from 'nestjs-breakwater';
import { AsyncLocalStorage } from 'node:async_hooks';
import { inspect } from 'node:util';
import { firstValueFrom, map, Subject, type Observable } from 'rxjs';
import { expect, it } from 'vitest';
import { startContext } from '../support/app.js';
import { boom, never } from './helpers.js';

const requestId = new AsyncLocalStorage<string>();

it.each([true, false])(
  "with context %s, bodies and fallbacks see their own caller's values",
  async (context) => {
    const { resilience, clock } = await startContext({ options: { context } });
    const seen: string[] = [];
    const call = (id: string, work: () => unknown) =>
      requestId.run(id, () => {
        const note = (what: string) => seen.push(`${id} ${what} saw ${requestId.getStore()}`);
        const options = {
          key: 'dep',
          timeout: 100,
          bulkhead: { maxConcurrent: 1 },
          retry: { attempts: 2, delay: 2 },
        };
        return resilience.run(
          { ...options, fallback: () => note('fallback') },
          () => (note('body'), work()),
        );
      });
    const calls = [
      call('A', () => clock.sleep(10)),
      call('B', boom),
      call('C', never),
      call('D', never),
    ];
    await clock.advance(200);
    await Promise.all(calls);
    expect(seen.toSorted()).toEqual([
      'A body saw A',
      'B body saw B',
      'B fallback saw B',
      'C body saw C',
      'C fallback saw C',
      'D fallback saw D',
    ]);
  },
);

it("what follows a protected Observable runs in the subscriber's context, outside the call", async () => {
  const source = new Subject<number>();
  @Injectable()
  class Feed {
    @Resilient()
    read(): Observable<number> {
      return source;
    }
  }
  const { app } = await startContext({ providers: [Feed] });
  const seen = requestId.run('subscriber', () =>
    firstValueFrom(
      app
        .get(Feed)
        .read()
        .pipe(map(() => [requestId.getStore(), currentCall()])),
    ),
  );
  requestId.run('producer', () => source.next(1));
  expect(await seen).toEqual(['subscriber', undefined]);
});

it('currentCall() describes the running call only, and shows no arguments', async () => {
  @Injectable()
  class Login {
    @Resilient({ timeout: 400 })
    async check(_password: string) {
      await Promise.resolve();
      const call = currentCall()!;
      return [
        call.key,
        call.attempt,
        call.remaining(),
        inspect(call, { depth: 10 }).includes('secret'),
      ];
    }
  }
  const { app } = await startContext({ providers: [Login] });
  expect(await app.get(Login).check('secret')).toEqual(['Login.check', 1, 400, false]);
  expect(currentCall()).toBeUndefined();
});

it('with context off there is no current call, but run still has its signal', async () => {
  const { resilience, clock } = await startContext({ options: { context: false } });
  let seen!: [unknown, AbortSignal];
  const result = resilience.run(
    { key: 'dep', fallback: () => 'late' },
    (call) => ((seen = [currentCall(), call.signal]), never()),
  );
  await clock.advance(1000);
  expect([await result, seen[0], seen[1].aborted]).toEqual(['late', undefined, true]);
});
