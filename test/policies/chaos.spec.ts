import { ChaosError } from 'nestjs-breakwater';
import { AsyncLocalStorage } from 'node:async_hooks';
import { describe, expect, it, vi } from 'vitest';
import { startCommand, times } from './support.js';

const ALLOWED = { allowChaos: true };

describe('chaos', () => {
  it('does nothing unless the module allows it, even when set live', async () => {
    const { settle, command } = await startCommand({ chaos: { failureRate: 100 } });
    expect((await settle(() => 'ok')).value).toBe('ok');
    command().configure({ chaos: { failureRate: 100 } });
    expect((await settle(() => 'ok')).value).toBe('ok');
  });

  it('fails about the given share of attempts without running them', async () => {
    const { call, clock, stats } = await startCommand(
      { chaos: { failureRate: 30 }, circuitBreaker: false },
      ALLOWED,
    );
    const work = vi.fn();
    const results = times(1000, () => call(work));
    await clock.advance(0);
    const failed = results.filter(({ error }) => error instanceof ChaosError).length;
    expect(failed).toBeGreaterThan(250);
    expect(failed).toBeLessThan(350);
    expect(work).toHaveBeenCalledTimes(1000 - failed);
    expect(stats()).toMatchObject({
      counts: { failure: failed },
      activity: { chaosInjected: failed },
    });
  });

  it('drives retries, the circuit and the fallback like a real fault', async () => {
    const { settle, command, stats } = await startCommand(
      {
        chaos: { failureRate: 100 },
        retry: true,
        circuitBreaker: { minimumCalls: 1 },
        fallback: () => 'fallback',
      },
      ALLOWED,
    );
    expect((await settle(() => 'ok')).value).toBe('fallback');
    expect(stats().activity.attempts).toBe(3);
    expect(command().state).toBe('open');
  });

  it("delays the body, in its caller's context", async () => {
    const { settle, clock } = await startCommand({ chaos: { latency: 200 } }, ALLOWED);
    const user = new AsyncLocalStorage<string>();
    const result = await user.run('ann', () => settle(() => [clock.now(), user.getStore()]));
    expect(result.value).toEqual([200, 'ann']);
  });

  it('never runs a body whose call timed out during the delay', async () => {
    const { settle, clock, stats } = await startCommand({ chaos: { latency: '5s' } }, ALLOWED);
    const work = vi.fn();
    expect((await settle(work)).error.code).toBe('TIMEOUT');
    expect(stats().active).toBe(0);
    await clock.advance('10s');
    expect(work).not.toHaveBeenCalled();
  });
});
