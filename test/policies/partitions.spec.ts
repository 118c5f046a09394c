import { Injectable } from '@nestjs/common';
import { Resilient, type PolicyOptions } from 'nestjs-breakwater';
import { describe, expect, it } from 'vitest';
import { startContext } from '../support/app.js';
import { down, hang, times, watch } from './support.js';

const ok = () => 'ok';

async function startHosts(policy: PolicyOptions) {
  @Injectable()
  class Hosts {
    @Resilient({ key: 'it', partitionBy: (host: string) => host, ...policy })
    async send(_host: string, work: () => unknown) {
      return work();
    }
  }
  const context = await startContext({ providers: [Hosts] });
  const hosts = context.app.get(Hosts);
  const send = (host: string, work: () => unknown = ok) =>
    hosts.send(host, work).catch((error) => error.code ?? error.message);
  const churn = async (count: number, work: () => unknown = ok) => {
    for (let index = 0; index < count; index++) await send(`other-${index}`, work);
  };
  return { ...context, send, churn, command: context.resilience.command('it') };
}

describe('partitionBy', () => {
  const touchy = { circuitBreaker: { consecutiveFailures: 2 } };

  it('opens and recovers only the failing partition, and never names it', async () => {
    const { send, clock, command, logs, resilience } = await startHosts(touchy);
    const events: unknown[] = [];
    resilience.events$.subscribe((event) => events.push(event));
    await Promise.all(times(2, () => send('secret.test', down)));
    expect([await send('secret.test'), await send('b')]).toEqual(['CIRCUIT_OPEN', 'ok']);
    expect(command.state).toBe('closed');
    await clock.advance('5s');
    expect([await send('secret.test'), await send('secret.test')]).toEqual(['ok', 'ok']);
    expect(events).toContainEqual(expect.objectContaining({ to: 'open', partitioned: true }));
    expect(JSON.stringify([events, logs])).not.toContain('secret');
  });

  it('gives each partition its own bulkhead, which follows configure', async () => {
    const { send, clock, command } = await startHosts({ bulkhead: { maxConcurrent: 1 } });
    void send('a', hang);
    const queued = watch(send('a'));
    expect(await send('b')).toBe('ok');
    expect(command.stats()).toMatchObject({ active: 1, queued: 1 });
    command.configure({ bulkhead: { maxConcurrent: 2 } });
    await clock.advance(0);
    expect(queued.value).toBe('ok');
  });

  it('lets a nested call borrow the slot of its partition', async () => {
    const { send } = await startHosts({ bulkhead: { maxConcurrent: 1, maxQueue: 0 } });
    expect(await send('a', () => send('a'))).toBe('ok');
  });

  it('applies force and reset to every partition', async () => {
    const { send, command } = await startHosts(touchy);
    await Promise.all(times(2, () => send('a', down)));
    command.force('closed');
    expect(await send('a')).toBe('ok');
    command.force('open');
    expect(await send('new')).toBe('CIRCUIT_OPEN');
    command.force(undefined);
    expect(await send('a')).toBe('CIRCUIT_OPEN');
    command.reset();
    expect(await send('a')).toBe('ok');
  });

  it('forgets idle closed circuits past 1,000, and keeps an open one', async () => {
    const { send, churn } = await startHosts(touchy);
    await Promise.all([send('open', down), send('open', down), send('closed', down)]);
    await churn(5000);
    await send('closed', down);
    expect([await send('open'), await send('closed')]).toEqual(['CIRCUIT_OPEN', 'ok']);
  });

  it('keeps partitions with running, queued or overdue work', async () => {
    const { send, churn, clock } = await startHosts({
      bulkhead: { maxConcurrent: 1, maxQueue: 1 },
    });
    void send('overdue', hang);
    await clock.advance('1s');
    times(2, () => void send('busy', hang));
    await churn(2000);
    expect(await send('busy')).toBe('BULKHEAD_FULL');
    const behindOverdue = watch(send('overdue'));
    await clock.advance(500);
    expect(behindOverdue.value).toBe('BULKHEAD_FULL');
  });

  it('still opens for new hosts after a thousand dead ones were never called again', async () => {
    const { send, churn, clock } = await startHosts(touchy);
    await churn(1000, down);
    await churn(1000, down);
    await clock.advance('1m');
    for (const host of ['a', 'b', 'a', 'b']) await send(host, down);
    expect([await send('a'), await send('b')]).toEqual(['CIRCUIT_OPEN', 'CIRCUIT_OPEN']);
  });

  it("protects calls with the command's own bulkhead when every partition is busy", async () => {
    const { send } = await startHosts({ bulkhead: { maxConcurrent: 1, maxQueue: 0 } });
    times(1001, (index) => void send(`busy-${index}`, hang));
    expect(await send('one more')).toBe('BULKHEAD_FULL');
  });

  it('runs the call, and warns, when partitionBy throws', async () => {
    const { send, logs } = await startHosts({ partitionBy: (url: string) => new URL(url).host });
    expect(await send('not a url')).toBe('ok');
    expect(logs.join()).toContain('partitionBy threw');
  });

  it("takes each run's own partitionBy", async () => {
    const { resilience } = await startContext();
    const send = (host: string, work: () => unknown) =>
      resilience
        .run({ key: 'it', partitionBy: () => host, ...touchy }, work)
        .catch((error) => error.code);
    await Promise.all(times(2, () => send('a', down)));
    expect([await send('a', ok), await send('b', ok)]).toEqual(['CIRCUIT_OPEN', 'ok']);
  });
});
