import { Test } from '@nestjs/testing';
import { ResilienceService } from 'nestjs-breakwater';
import { Clock, ManualClock } from 'nestjs-breakwater/testing';
import { expect, it, onTestFinished, vi } from 'vitest';
import { parse } from 'yaml';
import { expectSoon, json, startUpstream } from '../http/support.js';
import { codeOf, load } from './page.js';

const pod = parse(codeOf('Kubernetes', 'yaml'));
const { readinessProbe, livenessProbe } = pod.containers[0];

async function startPod() {
  const [orders, users] = [await startUpstream(json('orders')), await startUpstream(json('users'))];
  vi.stubEnv('ORDERS_URL', orders.url);
  vi.stubEnv('USERS_DNS', `localhost:${users.port}`);
  const { AppModule } = await load(codeOf('Kubernetes'));
  const clock = new ManualClock();
  const module = await Test.createTestingModule({ imports: [AppModule] })
    .overrideProvider(Clock)
    .useValue(clock)
    .compile();
  const app = module.createNestApplication({ logger: false });
  await app.listen(0, '127.0.0.1');
  const url = await app.getUrl();
  let closing: Promise<void> | undefined;
  const terminate = () => (closing ??= app.close());
  onTestFinished(async () => {
    let isClosed = false;
    void terminate().then(() => (isClosed = true));
    await expectSoon(() => clock.advance('5s').then(() => isClosed)).toBe(true);
  });
  const probes = () =>
    Promise.all(
      [readinessProbe, livenessProbe].map(
        async ({ httpGet }) => (await fetch(url + httpGet.path)).status,
      ),
    );
  return { clock, probes, terminate, resilience: app.get(ResilienceService) };
}

it('reaches a service by its address and by DNS', async () => {
  const fetch = (await startPod()).resilience.createFetch({ key: 'any' });
  expect(await (await fetch('http://orders/')).json()).toBe('orders');
  expect(await (await fetch('http://users/')).json()).toBe('users');
});

it('passes both probes while a circuit is open', async () => {
  const { resilience, probes } = await startPod();
  await resilience.run({ key: 'work' }, async () => {});
  resilience.command('work').force('open');
  expect(await probes()).toEqual([200, 200]);
});

it('turns unready in a rollout, serves on, and ends within the grace period', async () => {
  const { resilience, clock, probes, terminate } = await startPod();
  void resilience.run({ key: 'stuck', timeout: false }, () => new Promise(() => {}));
  let isClosed = false;
  void terminate().then(() => (isClosed = true));
  await expectSoon(probes).toEqual([503, 200]);
  await clock.advance('4s');
  expect(await probes()).toEqual([503, 200]);

  await clock.advance('1s');
  await expectSoon(() => probes().catch(() => 'refused')).toBe('refused');
  expect(isClosed).toBe(false);
  await clock.advance(`${pod.terminationGracePeriodSeconds - 6}s`);
  await expectSoon(() => isClosed).toBe(true);
});
