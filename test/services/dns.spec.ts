import { NoInstanceError } from 'nestjs-breakwater';
import { spawn } from 'node:child_process';
import { Resolver } from 'node:dns/promises';
import { once } from 'node:events';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { DOORS, expectSoon, json, startDoor, startShop, startUpstream } from '../http/support.js';
import { freePort } from '../support/free-port.js';
import { findProgram } from '../support/programs.js';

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
const srv = (port: number, priority = 0) => `--srv-host=${SRV},one.test,${port},${priority}`;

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
