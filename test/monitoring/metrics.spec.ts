import { ResilienceMetrics } from 'nestjs-breakwater';
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Counter, Registry } from 'prom-client';
import { describe, expect, it, onTestFinished } from 'vitest';
import { PLATFORMS, startApp, startContext } from '../support/app.js';
import { findProgram } from '../support/programs.js';
import { fail, runKnownMix, trip } from './support.js';

const options = { endpoints: { metrics: true } };
const promtool = findProgram('promtool', 'prometheus');

function seriesIn(text: string) {
  const lines = text.split('\n').filter((line) => line.startsWith('resilience_'));
  return Object.fromEntries(
    lines.map((line) => [line.slice(0, line.lastIndexOf(' ')), Number(line.split(' ').at(-1))]),
  );
}

const scrape = async (url: string) => (await fetch(`${url}/metrics`)).text();

describe.each(PLATFORMS)('/metrics on %s', (platform) => {
  it('agrees with stats() after a known mix of outcomes', async () => {
    const { url, resilience, clock } = await startApp(platform, { options });
    const { counts, fallbacks, latency } = await runKnownMix(resilience, clock);
    const response = await fetch(`${url}/metrics`);
    const series = seriesIn(await response.text());

    expect(response.headers.get('content-type')).toMatch(/^text\/plain;.*version=0\.0\.4/);
    expect(resilience.command('rates').stats().counts).toMatchObject(counts);
    for (const [outcome, count] of Object.entries({ ...counts, cancelled: 0, cacheHit: 0 })) {
      expect(series[`resilience_calls_total{command="rates",outcome="${outcome}"}`]).toBe(count);
    }
    expect(series).toMatchObject({
      'resilience_fallbacks_total{command="rates",outcome="success"}': fallbacks,
      'resilience_circuit_state{command="rates",state="closed"}': 1,
      'resilience_circuit_state{command="rates",state="open"}': 0,
      'resilience_command_info{command="rates",group="bank"}': 1,
      'resilience_bulkhead_limit{group="bank"}': 102,
      'resilience_call_duration_seconds_bucket{command="rates",le="0.005"}': 12,
      'resilience_call_duration_seconds_bucket{command="rates",le="0.1"}': 107,
      'resilience_call_duration_seconds_bucket{command="rates",le="+Inf"}': 109,
      'resilience_call_duration_seconds_count{command="rates"}': 109,
      'resilience_call_duration_seconds_sum{command="rates"}': expect.closeTo(latency.sum / 1000),
    });
  });

  it('has the same series as a prom-client registry for many commands, and outlives a reader that leaves', async () => {
    const { app, url, resilience, logs } = await startApp(platform, { options });
    const registry = new Registry();
    app.get(ResilienceMetrics).register(registry);
    for (let index = 0; index < 320; index++) await resilience.run({ key: `"${index}\\` }, () => 1);
    await (await fetch(`${url}/metrics`)).body!.cancel();

    const lines = (text: string) =>
      text.split('\n').filter((line) => line && !line.includes('utilization'));
    const served = lines(await scrape(url));
    expect(served).toEqual(lines(await registry.metrics()));
    expect(served.filter((line) => line.startsWith('resilience_command_info'))).toHaveLength(320);
    expect(logs.filter((line) => line.startsWith('error'))).toEqual([]);
  });
});

describe('the Prometheus metrics', () => {
  it('show what the optional policies do, and never name a partition', async () => {
    const { url, resilience, clock } = await startApp('express', { options });
    await trip(resilience, { key: 'hooks', partitionBy: () => 'acme' });
    await fail(resilience, { key: 'hooks', partitionBy: () => 'globex' });
    await fail(resilience, { key: 'watched', circuitBreaker: { observeOnly: true } });
    const cached = { key: 'cached', cache: { keyBy: () => 'k', ttl: '1m' } };
    await resilience.run(cached, () => 1);
    await resilience.run(cached, () => 1);
    void fail(resilience, { key: 'retried', retry: { attempts: 3, delay: 1 } });
    const stuck = { key: 'stuck', timeout: 50, bulkhead: { maxConcurrent: 1, maxWait: '1m' } };
    resilience.run(stuck, () => clock.sleep('1h')).catch(() => {});
    await clock.advance(100);
    resilience.run({ ...stuck, timeout: '1m' }, () => 1).catch(() => {});

    const text = await scrape(url);
    expect(text).not.toMatch(/acme|globex/);
    expect(seriesIn(text)).toMatchObject({
      'resilience_circuit_partitions{command="hooks",state="open"}': 1,
      'resilience_circuit_partitions{command="hooks",state="closed"}': 1,
      'resilience_circuit_observing{command="watched"}': 1,
      'resilience_circuit_observing{command="hooks"}': 0,
      'resilience_cache_entries{command="cached"}': 1,
      'resilience_calls_total{command="cached",outcome="cacheHit"}': 1,
      'resilience_activity_total{command="retried",activity="retries"}': 2,
      'resilience_command_overdue{command="stuck"}': 1,
      'resilience_command_queued{command="stuck"}': 1,
      'resilience_bulkhead_active{group="stuck"}': 1,
      'resilience_bulkhead_queued{group="stuck"}': 1,
    });
    await clock.advance('1m');
  });

  it("join the user's own registry, and leave it with the app", async () => {
    const registry = new Registry();
    registry.setDefaultLabels({ zone: 'a' });
    new Counter({ name: 'orders_total', help: 'Orders', registers: [registry] }).inc();
    for (const calls of [3, 1]) {
      const { app, resilience } = await startContext();
      app.get(ResilienceMetrics).register(registry);
      app.get(ResilienceMetrics).register(registry);
      await fail(resilience, { key: 'rates' }, calls);
      expect(seriesIn(await registry.metrics())).toMatchObject({
        'resilience_calls_total{command="rates",outcome="failure",zone="a"}': calls,
        'resilience_call_duration_seconds_count{command="rates",zone="a"}': calls,
      });
      await app.close();
      expect(registry.getMetricsAsArray().map(({ name }) => name)).toEqual(['orders_total']);
    }
  });

  it('keep their names in an OpenMetrics registry', async () => {
    const registry = new Registry<typeof Registry.OPENMETRICS_CONTENT_TYPE>();
    registry.setContentType(Registry.OPENMETRICS_CONTENT_TYPE);
    const { app, resilience } = await startContext();
    app.get(ResilienceMetrics).register(registry);
    await fail(resilience, { key: 'rates' });
    const text = await registry.metrics();
    expect(text).toContain('# TYPE resilience_calls counter');
    expect(text).toContain('resilience_calls_total{command="rates",outcome="failure"} 1');
  });
});

describe.skipIf(!promtool)('promtool', () => {
  function run(args: string[], input?: string) {
    const { status, stdout, stderr } = spawnSync(promtool!, args, { input, encoding: 'utf8' });
    return status === 0 ? 'accepted' : stdout + stderr;
  }

  it('accepts the output, whatever the names hold', async () => {
    const { url, resilience } = await startApp('express', { options });
    await trip(resilience, { key: 'say "hi"\\\n} 1 # é', partitionBy: () => 'acme' });
    const text = await scrape(url);
    expect(text).toContain('{command="say \\"hi\\"\\\\\\n} 1 # é",outcome="failure"} 20');
    expect(run(['check', 'metrics'], text)).toBe('accepted');
  });

  it('accepts the alert rules, which fire when they should', () => {
    expect(run(['check', 'rules', 'docs/prometheus-alerts.yml'])).toBe('accepted');
    expect(run(['test', 'rules', 'test/monitoring/alerts.test.yml'])).toBe('accepted');
  });

  it("accepts the Grafana dashboard's queries, and every metric they and the rules name exists", async () => {
    const grafana = readFileSync('docs/grafana-dashboard.json', 'utf8');
    const rules = (JSON.parse(grafana).panels as any[])
      .flatMap((panel) => panel.targets)
      .map(({ expr }, index) => ({
        record: `q${index}`,
        expr: expr.replaceAll('$__rate_interval', '1m'),
      }));
    const folder = mkdtempSync(join(tmpdir(), 'breakwater-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    writeFileSync(
      join(folder, 'rules.yml'),
      JSON.stringify({ groups: [{ name: 'grafana', rules }] }),
    );
    expect(run(['check', 'rules', join(folder, 'rules.yml')])).toBe('accepted');

    const text = await scrape((await startApp('express', { options })).url);
    const named = (grafana + readFileSync('docs/prometheus-alerts.yml', 'utf8')).match(
      /resilience_\w+/g,
    )!;
    for (const name of named) expect(text).toContain(`# TYPE ${name.replace(/_bucket$/, '')} `);
  });
});
