import { HttpModule, HttpService } from '@nestjs/axios';
import { describe, expect, it } from 'vitest';
import { InboundLoad } from '../../lib/nest/inbound/inbound-load.js';
import { freePort } from '../support/free-port.js';
import { startStub } from '../support/stub.js';
import { executablePath, useBrowser } from './browser.js';
import { expectKeys, expectText, rowOf, section, start } from './page.js';
import { fail, trip } from './support.js';

const answering = async (status: number) =>
  (await startStub((_, response) => response.writeHead(status).end())).url;

/** An app with these services. Each is called by a command of the same name. */
async function startCalling(urls: Record<string, string[]>) {
  const services = Object.fromEntries(Object.entries(urls).map(([name, urls]) => [name, { urls }]));
  const started = await start({
    imports: [HttpModule],
    options: { endpoints: { dashboard: true, metrics: true }, services },
  });
  const http = started.app.get(HttpService);
  const call = async (key: string, times: number) => {
    for (let made = 0; made < times; made++) {
      await started.resilience.run({ key }, () => http.get(`http://${key}/`)).catch(() => {});
    }
  };
  const metrics = async () => (await fetch(`${started.url}/metrics`)).text();
  return { ...started, call, metrics };
}

describe.skipIf(!executablePath)('what the dashboard says', { timeout: 90_000 }, () => {
  const open = useBrowser();

  it("has each instance's figures and why it was ejected, as do the metrics", async () => {
    const [good, bad] = [await answering(200), await answering(503)];
    const { url, call, metrics, clock } = await startCalling({ bank: [good, bad] });
    await call('bank', 30);
    const page = await open(`${url}/resilience`);
    const services = section(page, 'Services');
    await expectText(section(page, 'Summary'), '1 instance ejected');
    await expectText(
      services,
      new RegExp(`1 of 2 ${good} Healthy [\\d.]+/s · 0% errors · [\\d.]+ ms`),
    );
    await expectText(services, /Ejected [\d.]+\/s · 100% errors status 503 · .+ · 10 s left/);

    const text = await metrics();
    const [ofGood, ofBad] = [good, bad].map((each) => `upstream="bank",url="${each}"`);
    expect(text).toContain(`resilience_instance_ejected{${ofBad}} 1`);
    expect(text).toMatch(new RegExp(`instance_ejection{${ofBad},reason="[a-z-]+",cause="503"} 1`));
    expect(text).toMatch(new RegExp(`resilience_instance_failures_total{${ofBad}} [1-9]`));
    expect(text).toContain(`resilience_instance_state{${ofGood},state="healthy"} 1`);
    expect(text).toContain(`resilience_instance_requests_total{${ofGood}} 30`);
    expect(text).toContain(`resilience_instance_latency_seconds{${ofGood}} `);

    // Neither has answered lately, and an ejection that runs out is no recovery.
    await clock.advance('35s');
    await expectText(services, `bank 0 of 2 ${good} Unverified no recent calls ${bad} Failing`);
    await expectText(section(page, 'Summary'), '1 instance failing');
  });

  it('tells a status from a refused connection, and an expired credential from health', async () => {
    const { url, call, metrics } = await startCalling({
      busy: [await answering(503)],
      expired: [await answering(401)],
      stopped: [`http://127.0.0.1:${await freePort()}`],
    });
    for (const key of ['busy', 'expired', 'stopped']) await call(key, 5);
    const page = await open(`${url}/resilience`);
    await expectText(rowOf(page, 'busy'), '5 failed · status 503 Failing');
    await expectText(rowOf(page, 'stopped'), '5 failed · connection refused Failing');
    await expectText(rowOf(page, 'expired'), 'status 401 · check the credentials Denied');
    await page.getByRole('link', { name: 'busy' }).click();
    await expectText(section(page, 'Errors by cause'), 'status 503 5');

    const text = await metrics();
    expect(text).toContain('resilience_errors_total{command="expired",cause="401"} 5');
    expect(text).toContain('resilience_errors_total{command="stopped",cause="ECONNREFUSED"} 5');
  });

  it('is recovering after a release or a mended outage, until a call fails again', async () => {
    const { url, resilience, clock } = await start();
    await trip(resilience, { key: 'mended' });
    await resilience.run({ key: 'released' }, () => 1);
    resilience.command('released').force('open');
    await fail(resilience, { key: 'released' }, 50);
    await clock.advance('5s');
    resilience.command('released').force(undefined);
    await resilience.run({ key: 'mended' }, () => 1);
    await clock.advance('1s');
    const notFound = Object.assign(new Error(), { isAxiosError: true, response: { status: 404 } });
    await resilience.run({ key: 'mended' }, () => Promise.reject(notFound)).catch(() => {});
    expect(resilience.command('mended').stats().causes).toMatchObject({ 404: 1 });
    const page = await open(`${url}/resilience`);
    for (const key of ['mended', 'released']) {
      await expectText(rowOf(page, key), 'the errors have stopped Recovering');
    }
    await expectText(section(page, 'Summary'), 'All circuits are closed');

    await clock.advance('1s');
    await fail(resilience, { key: 'mended' });
    await expectText(rowOf(page, 'mended'), '21 failed · UpstreamDown Failing');
  });

  it('is recovering once calls succeed after errors that opened no circuit, but not on silence', async () => {
    const { url, resilience, clock } = await start();
    const notFound = Object.assign(new Error(), { isAxiosError: true, response: { status: 404 } });
    const limited = { key: 'limited', rateLimit: { limit: 5, per: '1s', maxWait: 0 } };
    await trip(resilience, { key: 'relapsed' });
    resilience.command('relapsed').reset();
    await clock.advance('1s');
    for (const key of ['mended', 'silent', 'relapsed']) await fail(resilience, { key }, 5);
    await resilience.run({ key: 'relapsed' }, () => Promise.reject(notFound)).catch(() => {});
    for (let call = 0; call < 9; call++) await resilience.run(limited, () => 1).catch(() => {});
    await clock.advance('2s');
    const page = await open(`${url}/resilience`);
    await expectText(rowOf(page, 'limited'), /4 rejected.* Failing/);

    for (let call = 0; call < 5; call++) {
      for (const options of [{ key: 'mended' }, limited]) await resilience.run(options, () => 1);
    }
    await clock.advance('1s');
    for (const key of ['mended', 'limited']) await expectText(rowOf(page, key), 'Recovering');
    for (const key of ['silent', 'relapsed']) await expectText(rowOf(page, key), 'Failing');
  });

  it('puts a live outage ahead of a circuit that rests half-open', async () => {
    const { url, resilience, clock } = await start();
    await resilience.run({ key: 'a healthy' }, () => 1);
    await trip(resilience, { key: 'b idle' });
    await clock.advance('6s');
    await fail(resilience, { key: 'c failing' }, 3);
    await trip(resilience, { key: 'd open' });
    await expectKeys(await open(`${url}/resilience`), [
      'd open',
      'c failing',
      'b idle',
      'a healthy',
    ]);
  });

  it('counts partitions as they open and close, and never names one', async () => {
    const { url, resilience, clock } = await start();
    const forTenant = (tenant: string) => ({ key: 'hooks', partitionBy: () => tenant });
    await resilience.run(forTenant('globex'), () => 1);
    await trip(resilience, forTenant('acme'));
    const page = await open(`${url}/resilience#command=hooks`);
    const dialog = page.getByRole('dialog');
    await expectText(dialog, /Partly open.* 1 of 2 partitions not closed.* 1 open, 0 half-open/);
    await expectText(section(page, 'State changes'), '20 of 20 calls failed in a partition');
    expect(await page.content()).not.toMatch(/acme|globex/);

    await clock.advance('5s');
    await resilience.run(forTenant('acme'), () => 1);
    await expectText(dialog, /Recovering.* 0 open, 0 half-open/);
  });

  it("has the app's own load and what is shed by priority, as do the metrics", async () => {
    const { app, url, clock, metrics } = await startCalling({});
    const page = await open(`${url}/resilience`);
    await expectText(section(page, 'Own load'), /Event loop <?\d+% busy Shedding is off/);

    const load = Object.assign(app.get(InboundLoad), { shedEnabled: true, parked: 12 });
    load.served.critical += 40;
    load.shed.low += 300;
    await clock.advance('2s');
    await expectText(section(page, 'Own load'), /12 waiting .* critical 20 0 0 .* low 0 150 300/);
    await expectText(section(page, 'Summary'), 'Shedding requests');
    const text = await metrics();
    expect(text).toContain('resilience_inbound_requests_total{priority="low",outcome="shed"} 300');
    expect(text).toContain('resilience_inbound_waiting 12\n');

    await clock.advance('6s');
    await expectText(section(page, 'Own load'), 'low 0 0 300');
    await expectText(section(page, 'Summary'), 'All circuits are closed');
  });
});
