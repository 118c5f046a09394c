import { readFileSync } from 'node:fs';
import { isIPv4 } from 'node:net';
import { describe, expect, it } from 'vitest';
import { startEureka } from '../eureka/fake-eureka.js';
import { eventually, openSession } from '../eureka/session.js';
import { convert, load, setEnv } from './load.js';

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

  it.each([
    [{ 'eureka.client.register-with-eureka': false }, undefined, []],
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

  it('assumes no server', () => {
    const { options, warnings } = convert({ 'eureka.instance.hostname': 'billing.test' });
    expect(options).toEqual({});
    expect(warnings).toEqual([expect.stringContaining('Eureka is off without')]);
  });
});
