import { NotFoundException } from '@nestjs/common';
import { currentCall } from 'nestjs-breakwater';
import { describe, expect, it } from 'vitest';
import { startContext } from '../support/app.js';
import { boom, counted, errorOf, never, repeat, track } from './helpers.js';

const fragile = { options: { defaults: { circuitBreaker: { minimumCalls: 1 } } } };

describe('when the outer call runs out of time', () => {
  it('the innermost fallback answers', async () => {
    const { resilience, clock } = await startContext();
    const level = (key: string, work: () => unknown) =>
      resilience.run(
        { key, fallback: async () => `${key} fallback` },
        async () => `${key}(${String(await work())})`,
      );
    const result = track(level('a', () => level('b', () => level('c', never))));
    await clock.advance(1000);
    expect(result.value).toBe('a(b(c fallback))');
    expect(['a', 'b', 'c'].map((key) => counted(resilience.command(key)))).toEqual([
      { success: 1 },
      { success: 1 },
      { timeout: 1, fallbackSuccess: 1 },
    ]);
  });

  it('calls that follow an early answer run as usual', async () => {
    const { resilience, clock } = await startContext();
    const part = (key: string, work: () => unknown) =>
      resilience.run({ key, fallback: () => `no ${key}` }, work);
    const result = track(
      resilience.run({ key: 'page' }, async () => [
        await part('price', never),
        await part('stock', () => 'ran'),
      ]),
    );
    await clock.advance(1000);
    expect(result.value).toEqual(['no price', 'ran']);
  });

  it('a protected fallback still runs', async () => {
    const { resilience, clock } = await startContext();
    const fallback = () => resilience.run({ key: 'replica' }, async () => 'from the replica');
    const result = track(
      resilience.run({ key: 'outer' }, () => resilience.run({ key: 'inner', fallback }, never)),
    );
    await clock.advance(1000);
    expect(result.value).toBe('from the replica');
  });

  it('a slow inner fallback does not hold it up', async () => {
    const { resilience, clock } = await startContext();
    const result = track(
      resilience.run({ key: 'outer', fallback: () => 'outer fallback' }, () =>
        resilience.run({ key: 'inner', fallback: never }, never),
      ),
    );
    await clock.advance(1000);
    expect(result.value).toBe('outer fallback');
  });

  it('with no inner fallback it is a timeout, and its other work is aborted', async () => {
    const { resilience, clock } = await startContext();
    let signal!: AbortSignal;
    const result = track(
      resilience.run(
        { key: 'outer' },
        (call) => ((signal = call.signal), resilience.run({ key: 'inner' }, never)),
      ),
    );
    await clock.advance(1000);
    expect([result.error.key, signal.aborted, counted(resilience.command('outer'))]).toEqual([
      'outer',
      true,
      { timeout: 1 },
    ]);
  });

  it('an inner call goes on to its own result, which its circuit counts', async () => {
    const { resilience, clock } = await startContext(fragile);
    const inner = (key: string, work: () => unknown) => resilience.run({ key }, work);
    const both = () => Promise.all([inner('slow', () => clock.sleep(900)), inner('hung', never)]);
    const outer = track(resilience.run({ key: 'outer' }, () => clock.sleep(600).then(both)));
    await clock.advance(1599);
    expect(outer.error.code).toBe('TIMEOUT');
    expect(counted(resilience.command('slow'))).toEqual({ success: 1 });
    expect(resilience.command('hung').state).toBe('closed');
    await clock.advance(1);
    expect(resilience.command('hung').state).toBe('open');
  });
});

describe('a nested call', () => {
  it('sees the nearer deadline, and warns once if its timeout is longer', async () => {
    const { resilience, logs } = await startContext();
    const call = () =>
      resilience.run({ key: 'outer', timeout: 200 }, () =>
        resilience.run({ key: 'inner', timeout: 900 }, () => currentCall()!.remaining()),
      );
    expect([await call(), await call()]).toEqual([200, 200]);
    expect(logs.filter((line) => line.includes('inner') && line.includes('outer'))).toHaveLength(1);
  });

  it.each([undefined, () => Promise.reject(new Error('translated'))])(
    'that is refused triggers the outer fallback but not its circuit',
    async (fallback) => {
      const { resilience } = await startContext(fragile);
      await repeat(1, () => resilience.run({ key: 'inner' }, boom));
      const result = await resilience.run({ key: 'outer', fallback: () => 'spare' }, () =>
        resilience.run({ key: 'inner', fallback }, boom),
      );
      expect([result, resilience.command('outer').state]).toEqual(['spare', 'closed']);
    },
  );

  it('passes an ignored error up through every level', async () => {
    class OutOfStock extends Error {}
    const { resilience } = await startContext(fragile);
    for (const error of [new OutOfStock(), new NotFoundException()]) {
      const inner = () =>
        resilience.run({ key: 'inner', ignoreErrors: [OutOfStock] }, () => Promise.reject(error));
      const middle = () => resilience.run({ key: 'middle', fallback: () => 0 }, inner);
      expect(await errorOf(resilience.run({ key: 'outer', fallback: () => 0 }, middle))).toBe(
        error,
      );
    }
    expect(counted(resilience.command('outer'))).toEqual({ ignored: 2 });
  });

  it('is not cancelled with its parent', async () => {
    const { resilience } = await startContext(fragile);
    const controller = new AbortController();
    const result = resilience.run({ key: 'outer', signal: controller.signal }, () =>
      resilience.run({ key: 'inner', fallback: () => 0 }, never),
    );
    controller.abort('stop');
    expect(await errorOf(result)).toBe('stop');
    expect(resilience.command('inner').stats()).toMatchObject({ active: 1, overdue: 0 });
  });
});

it.each([[[920]], [[100, 700]]])(
  'an outage opens an inner circuit whose successes took %j ms',
  async (usual) => {
    const { resilience, clock } = await startContext({
      options: { defaults: { circuitBreaker: { minimumCalls: 5, openFor: '1h' } } },
    });
    const call = async (work: () => unknown) => {
      track(
        resilience.run({ key: 'outer' }, () =>
          resilience.run({ key: 'inner', fallback: () => 'spare' }, work),
        ),
      );
      await clock.advance('1s');
    };
    for (let count = 0; count < 20; count++)
      await call(() => clock.sleep(usual[count % usual.length]!));
    for (let count = 0; count < 6; count++) await call(never);
    expect(resilience.command('inner').state).toBe('open');
  },
);

it('an inner refusal does not tell the outer caller that nothing began', async () => {
  const { resilience } = await startContext();
  let seenInside;
  const refused = () =>
    resilience.run({ key: 'ship', circuitBreaker: { force: 'open' } }, () => {});
  const body = () =>
    refused().catch((error) => ((seenInside = error.started), Promise.reject(error)));
  const error = await errorOf(resilience.run({ key: 'checkout' }, body));
  expect([seenInside, error.code, error.started]).toEqual([false, 'CIRCUIT_OPEN', true]);
});

it("a nested call's cancellation is not the outer call's failure", async () => {
  const { resilience } = await startContext(fragile);
  const inner = () => resilience.run({ key: 'inner', signal: AbortSignal.abort() }, never);
  expect(await resilience.run({ key: 'outer', fallback: () => 'spare' }, inner)).toBe('spare');
  expect(resilience.command('outer').state).toBe('closed');
});
