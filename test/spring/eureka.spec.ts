import { readFileSync } from 'node:fs';
import { isIPv4 } from 'node:net';
import { describe, expect, it, vi } from 'vitest';
import { startEureka } from '../eureka/fake-eureka.js';
import { eventually, openSession } from '../eureka/session.js';
import { convert, load, setEnv } from './load.js';

// These addresses are only written into records; nothing connects to them.
vi.mock('node:os', async (original) => {
  const at = (address: string) => [{ address, family: 'IPv4', internal: false }];
  const interfaces = { docker0: at('192.0.2.1'), tun0: at('10.8.0.2'), eth0: at('192.168.1.3') };
  return { ...(await original<object>()), networkInterfaces: () => interfaces };
});

async function announce(read: (url: string) => ReturnType<typeof convert>) {
  const server = await startEureka();
  const { options, warnings } = read(server.url);
  const opened = openSession(options.discovery!);
  opened.session.announce(4100);
  const record = async () => {
    await eventually(() => expect(server.instances.size).toBe(1));
    return [...server.instances.values()][0]!;
  };
  return { ...opened, warnings, record };
}

function withKeys(keys: object, register?: boolean) {
  const name = { 'spring.application.name': 'billing' };
  return announce((url) =>
    convert({ 'eureka.client.service-url.default-zone': url, ...name, ...keys }, { register }),
  );
}

describe('registration', () => {
  it.each(['billing.yml', 'billing.properties'])('follows %s', async (name) => {
    const { record } = await announce((url) => {
      setEnv('BILLING_REGISTRY', url);
      return load({ [name]: readFileSync(new URL(`fixtures/${name}`, import.meta.url)) });
    });
    expect(await record()).toMatchObject({
      app: 'BILLING',
      vipAddress: 'billing',
      homePageUrl: 'http://127.0.0.1:7300/',
    });
  });

  it('follows eureka.instance', async () => {
    const { record, session, warnings } = await withKeys({
      'server.port': 0,
      'eureka.client': { registryFetchIntervalSeconds: 5, fetchRegistry: true },
      'eureka.instance': {
        appname: 'finance',
        hostname: 'billing.test',
        'prefer-ip-address': true,
        'instance-id': '${spring.cloud.client.ip-address}:${instance_id:${random.value}}',
        'lease-renewal-interval-in-seconds': 4,
        'lease-expiration-duration-in-seconds': 9,
        'health-check-url-path': '/health',
        'metadata-map': { gitCommit: 'abc', 'management.port': 81 },
        'a-s-g-name': 'blue',
      },
    });
    const instance = await record();
    expect(instance).toMatchObject({
      app: 'FINANCE',
      vipAddress: 'billing',
      instanceId: expect.stringMatching(/^[\d.]+:[\da-f]{32}$/),
      port: { $: 4100 },
      leaseInfo: { renewalIntervalInSecs: 4, durationInSecs: 9 },
      healthCheckUrl: expect.stringMatching(/:4100\/health$/),
      metadata: { gitCommit: 'abc', 'management.port': '81' },
    });
    expect(isIPv4(instance.hostName)).toBe(true);
    expect(session.refreshInterval).toBe(5000);
    expect(warnings).toEqual([expect.stringContaining('a-s-g-name has no effect')]);
  });

  it.each(['eureka.hostname', 'eureka.instance.hostname'])(
    'puts its host for ${%s}',
    async (name) => {
      const { record } = await withKeys({
        'eureka.instance': {
          'ip-address': '::1',
          'status-page-url': `https://\${${name}}:9/info`,
          'instance-id': `\${${name}}-a`,
          'metadata-map.host': `\${${name}}`,
        },
      });
      expect(await record()).toMatchObject({
        statusPageUrl: 'https://[::1]:9/info',
        instanceId: '::1-a',
        metadata: { host: '::1' },
      });
    },
  );

  it.each(['server.servlet.context-path', 'server.contextPath', 'spring.webflux.base-path'])(
    'puts %s in its links',
    async (key) => {
      const { record } = await withKeys({
        [key]: '/shop/',
        'eureka.instance': {
          hostname: 'a.test',
          'health-check-url-path': 'shopping',
          'status-page-url-path': '/shop/info',
        },
      });
      expect(await record()).toMatchObject({
        homePageUrl: 'http://a.test:4100/shop/',
        healthCheckUrl: 'http://a.test:4100/shop/shopping',
        statusPageUrl: 'http://a.test:4100/shop/info',
      });
    },
  );

  it('has a secure health check and a secure name', async () => {
    const { record } = await withKeys({
      'eureka.instance': {
        hostname: 'a.test',
        securePortEnabled: true,
        secureVirtualHostName: 'safe',
        healthCheckUrlPath: '/up',
      },
    });
    expect(await record()).toMatchObject({
      vipAddress: 'billing',
      secureVipAddress: 'safe',
      secureHealthCheckUrl: 'https://a.test:4100/up',
    });
  });

  it.each([
    [{ 'preferred-networks': ['172.30', '10.8'] }, '10.8.0.2'],
    [{ 'preferred-networks': '192\\.168\\..*' }, '192.168.1.3'],
    [{ 'ignored-interfaces': ['docker.*', 'tun0'] }, '192.168.1.3'],
    [{ 'use-only-site-local-interfaces': true }, '10.8.0.2'],
  ])('takes the address that inetutils picks with %j', async (inetutils, address) => {
    const { record } = await withKeys({
      'spring.cloud.inetutils': inetutils,
      'eureka.instance.instance-id': '${spring.cloud.client.ip-address}',
    });
    expect(await record()).toMatchObject({
      ipAddr: address,
      hostName: address,
      instanceId: address,
    });
  });

  it('warns when inetutils picks no address', async () => {
    const { warnings } = await withKeys({ 'spring.cloud.inetutils.preferred-networks': '11.' });
    expect(warnings).toEqual([expect.stringContaining('no address of this machine fits')]);
  });

  it.each([
    [{ 'eureka.client.register-with-eureka': false }, undefined, []],
    [{ 'spring.cloud.service-registry.auto-registration.enabled': false }, undefined, []],
    [
      { 'eureka.instance.initial-status': 'out_of_service' },
      true,
      [expect.stringContaining('keeps this app out')],
    ],
    [{}, false, []],
    [{ 'spring.application.name': null }, true, [expect.stringContaining('name is not set')]],
  ])('is off with %j and register: %s, while lookups work', async (keys, register, expected) => {
    const { session, clock, warnings } = await withKeys(keys, register);
    expect(clock.pendingTimers).toBe(0);
    expect(await session.lookup('billing')).toEqual([]);
    expect(warnings).toEqual(expected);
  });
});

describe('discovery', () => {
  it('is off when the client is disabled', () => {
    const client = { enabled: false, 'serviceUrl.defaultZone': '${UNSET_URL}' };
    expect(convert({ eureka: { client } })).toMatchObject({ mistakes: [] });
    expect(convert({ eureka: { client } }).options).toEqual({});
  });

  it("uses the servers of the region's zones", async () => {
    const { record, warnings } = await announce((url) =>
      convert({
        'spring.application.name': 'billing',
        'eureka.client': {
          region: 'north',
          'availability-zones.north': 'zone1',
          'service-url.zone1': url,
        },
      }),
    );
    expect(await record()).toMatchObject({ app: 'BILLING' });
    expect(warnings).toEqual([]);
  });

  it('assumes no server', () => {
    const { options, warnings } = convert({ 'eureka.instance.hostname': 'billing.test' });
    expect(options).toEqual({});
    expect(warnings).toEqual([expect.stringContaining('Eureka is off without')]);
  });
});
