import { NoInstanceError } from 'nestjs-breakwater';
import { spawn } from 'node:child_process';
import { Resolver } from 'node:dns/promises';
import { once } from 'node:events';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { DOORS, expectSoon, json, startDoor, startShop, startUpstream } from '../http/support.js';
import { freePort } from '../support/free-port.js';
import { findProgram } from '../support/programs.js';
import { repeat } from './support.js';

const dnsmasq = findProgram('dnsmasq', 'dnsmasq-base');

/** A server for `.test` alone, which forwards nothing. */
async function startDns(records: string[], port?: number) {
  port ??= await freePort();
  const alone = ['--conf-file=/dev/null', '--no-resolv', '--no-hosts', '--local=/test/'];
  const listening = [`--port=${port}`, '--listen-address=127.0.0.1', '--bind-interfaces'];
  const hosts = ['--host-record=one.test,127.0.0.1,::1', '--host-record=six.test,::1'];
  const child = spawn(dnsmasq!, ['--no-daemon', ...alone, ...listening, ...hosts, ...records], {
    stdio: 'ignore',
  });
  const exited = once(child, 'exit');
  const stop = async () => {
    child.kill('SIGKILL');
    await exited;
  };
  onTestFinished(stop);
  const dnsServers = [`127.0.0.1:${port}`];
  const resolver = new Resolver({ timeout: 200, tries: 1 });
  resolver.setServers(dnsServers);
  await vi.waitFor(() => resolver.resolve4('one.test'), 10_000);
  return { dnsServers, port, stop };
}

const SRV = '_http._tcp.shop.test';
const srv = (port: number, priority = 0, weight = 0) =>
  `--srv-host=${SRV},one.test,${port},${priority},${weight}`;

describe.skipIf(!dnsmasq)('DNS', () => {
  it.each(DOORS)('balances %s over SRV targets, with a standby for failover', async (door) => {
    const stubs = await Promise.all(['a', 'b', 'standby'].map((name) => startUpstream(json(name))));
    const { dnsServers } = await startDns(stubs.map(({ port }, index) => srv(port, index >> 1)));
    const services = { shop: { dns: SRV, dnsServers, failover: 2 } };
    const { send } = await startDoor(door, { options: { services } });
    const answers = [await send('get'), await send('get'), await send('get'), await send('get')];
    expect(answers.toSorted((a, b) => a.localeCompare(b))).toEqual(['a', 'a', 'b', 'b']);
    expect(stubs[0]!.seen[0]!.headers.host).toBe(`one.test:${stubs[0]!.port}`);
    await Promise.all([stubs[0]!.stop(), stubs[1]!.stop()]);
    expect(await send('get')).toBe('standby');
  });

  it.each([
    ['one.test', '127.0.0.1'],
    ['six.test', '[::1]'],
    ['six.example', '[::1]'],
    ['127.0.0.1', '127.0.0.1'],
  ])('finds %s at %s', async (name, address) => {
    const { dnsServers } = await startDns(['--host-record=six.example,::1']);
    const services = { shop: { dns: `${name}:8080`, dnsServers } };
    const { instances } = await startShop({ options: { services } });
    await expectSoon(instances).toMatchObject([{ url: `http://${address}:8080` }]);
  });

  it.each([
    ['shop:8080', 'ndots:1', '127.0.0.2:8080'],
    ['one.test:8080', 'ndots:1', '127.0.0.1:8080'],
    ['one.test:8080', 'ndots:5', '127.0.0.3:8080'],
    ['one.test.:8080', 'ndots:5', '127.0.0.1:8080'],
    ['_http._tcp.shop', 'ndots:5', '127.0.0.1:81'],
    ['shop.service.test', 'ndots:1', '127.0.0.1:82'],
  ])('follows the search domains: %s with %s is at %s', async (dns, options, host) => {
    const { dnsServers } = await startDns([
      '--host-record=shop.svc.test,127.0.0.2',
      '--host-record=one.test.svc.test,127.0.0.3',
      '--srv-host=_http._tcp.shop.svc.test,one.test,81',
      '--srv-host=shop.service.test,one.test,82',
    ]);
    vi.stubEnv('LOCALDOMAIN', 'refused.example default.svc.test svc.test');
    vi.stubEnv('RES_OPTIONS', options);
    onTestFinished(() => void vi.unstubAllEnvs());
    const { instances } = await startShop({ options: { services: { shop: { dns, dnsServers } } } });
    await expectSoon(instances).toMatchObject([{ url: `http://${host}` }]);
  });

  it.each([1, 10])('shares calls by SRV weight, %i at a time', async (callers) => {
    const stubs = await Promise.all([60, 30, 10].map(() => startUpstream()));
    const { dnsServers } = await startDns([60, 30, 10].map((w, at) => srv(stubs[at]!.port, 0, w)));
    const { client } = await startShop({
      options: { services: { shop: { dns: SRV, dnsServers } } },
    });
    await repeat(200 / callers, () =>
      Promise.all(Array.from({ length: callers }, () => client.get())),
    );
    for (const [index, expected] of [120, 60, 20].entries())
      expect(Math.abs(stubs[index]!.seen.length - expected)).toBeLessThanOrEqual(20 - 5 * index);
  });

  it('turns to a standby when the only first choice answers 500', async () => {
    const stubs = [await startUpstream(json('', 500)), await startUpstream()];
    const { dnsServers } = await startDns(stubs.map(({ port }, index) => srv(port, index)));
    const { client } = await startShop({
      options: { services: { shop: { dns: SRV, dnsServers } } },
    });
    expect(await repeat(30, () => client.get())).toBeLessThanOrEqual(4);
  });

  it("does not send one instance's Host to another that it redirects to", async () => {
    const second = await startUpstream();
    const first = await startUpstream(json('', 307, { location: second.url }));
    const { dnsServers } = await startDns([srv(first.port), srv(second.port, 1)]);
    const { client } = await startShop({
      options: { services: { shop: { dns: SRV, dnsServers } } },
    });
    await client.get();
    expect(second.seen[0]!.headers.host).toBe(`127.0.0.1:${second.port}`);
  });

  it('uses the other SRV targets when one cannot be looked up', async () => {
    const { port } = await startUpstream();
    const { dnsServers } = await startDns([srv(port), `--srv-host=${SRV},refused.example,${port}`]);
    const { client } = await startShop({
      options: { services: { shop: { dns: SRV, dnsServers } } },
    });
    expect(await client.get()).toBe('ok');
  });

  it('has no instance while there is no record, and keeps its list while DNS is down', async () => {
    const upstream = await startUpstream();
    const { dnsServers, port, stop } = await startDns([]);
    const services = { shop: { dns: SRV, dnsServers } };
    const { client, clock, logs, instances } = await startShop({ options: { services } });
    await expect(client.get()).rejects.toBeInstanceOf(NoInstanceError);
    expect(logs.join()).toContain(`shop: the lookup found no instance for ${SRV} in DNS`);
    expect(logs.join()).not.toContain('lookup failed');

    await stop();
    const second = await startDns([srv(upstream.port)], port);
    await clock.advance(10_000);
    await expectSoon(instances).toHaveLength(1);
    await second.stop();
    await clock.advance(10_000);
    await expectSoon(() => logs.join()).toContain('lookup failed');
    expect(await client.get()).toBe('ok');
  });
});

it('resolves a name as the system does, here from the hosts file', async () => {
  const { port, seen } = await startUpstream();
  const { client } = await startShop({
    options: { services: { shop: { dns: `localhost:${port}` } } },
  });
  expect(await client.get()).toBe('ok');
  expect(seen[0]!.headers.host).toBe(`localhost:${port}`);
});
