import { Get } from '@nestjs/common';
import { remote, ResilientClient } from 'nestjs-breakwater';
import { describe, expect, it } from 'vitest';
import { startContext } from '../support/app.js';
import { startStub } from '../support/stub.js';
import { convert, load } from './load.js';

const HYSTRIX_TIMEOUT = 'hystrix.command.default.execution.isolation.thread.timeoutInMilliseconds';
const SIMPLE = 'spring.cloud.discovery.client.simple.instances';

@ResilientClient({ name: 'stock' })
class Stock {
  @Get('items')
  items(): Promise<object> {
    return remote();
  }
}

describe.each(['feign', 'spring.cloud.openfeign'])('%s.client.config', (root) => {
  const withConfig = (config: object, others: object = {}, services?: string[]) =>
    convert({ [`${root}.client.config`]: config, ...others }, { services });

  it('gives its default read timeout to clients that it does not name', () => {
    expect(withConfig({ default: { readTimeout: 30_000, loggerLevel: 'full' } })).toEqual({
      options: { defaults: { timeout: 30_000 } },
      warnings: [],
      mistakes: [],
    });
  });

  it("sends a client to its url, with its own and the default's headers", async () => {
    const { port } = await startStub(({ url, headers }, response) => {
      response
        .setHeader('content-type', 'application/json')
        .end(JSON.stringify({ url, ...headers }));
    });
    const { options } = withConfig({
      default: { 'default-request-headers': { 'X-Shop': 'north', 'X-Role': 'guest' } },
      stock: {
        url: `127.0.0.1:${port}/v2`,
        'read-timeout': 7000,
        'default-request-headers.x-role': ['a', 'b'],
      },
    });
    const { app, resilience } = await startContext({ options, providers: [Stock] });
    expect(await app.get(Stock).items()).toMatchObject({
      url: '/v2/items',
      'x-shop': 'north',
      'x-role': 'a,b',
    });
    expect(resilience.command('Stock.items').options.timeout).toBe(7000);
  });

  it("leaves Hystrix's default alone, and says whom its own does not reach", () => {
    const config = { default: { readTimeout: 9000 } };
    const { options, warnings } = withConfig(config, { [HYSTRIX_TIMEOUT]: 2000 });
    expect(options).toEqual({ defaults: { timeout: 2000 } });
    expect(warnings).toEqual([expect.stringContaining('list the others in the services option')]);
    expect(withConfig(config, { [HYSTRIX_TIMEOUT]: 2000 }, ['stock'])).toMatchObject({
      options: { services: { stock: { timeout: 9000 } } },
      warnings: [],
    });
  });

  it('is bounded by the circuit breaker that wraps it', () => {
    const wrapped = { [HYSTRIX_TIMEOUT]: 2000, [`${root}.circuitbreaker.enabled`]: true };
    const { options, warnings } = withConfig({ stock: { readTimeout: 9000 } }, wrapped);
    expect(options.services).toEqual({ stock: { timeout: 2000 } });
    expect(warnings).toEqual([expect.stringContaining("2000 ms ends a call before Feign's")]);
  });

  it("replaces Ribbon's read timeout for the same service, in any case", () => {
    const ribbon = { 'STOCK.ribbon': { listOfServers: 'a.test:1', ReadTimeout: 100 } };
    expect(withConfig({ stock: { readTimeout: 3000 } }, ribbon).options.services).toEqual({
      STOCK: {
        urls: ['http://a.test:1'],
        timeout: 6000,
        retry: expect.objectContaining({ attempts: 2, attemptTimeout: 3000 }),
      },
    });
  });

  it.each([
    [{ stock: { connectTimeout: 500 } }, 'connecting has no limit of its own'],
    [{ stock: { retryer: 'feign.Retryer.Default' } }, 'set retry on the client'],
    [{ stock: { dismiss404: true } }, 'a 404 is thrown'],
    [{ stock: { followRedirects: false } }, 'followRedirects has no effect'],
    [{ stock: { 'defaultQueryParameters.key': 'a' } }, 'defaultQueryParameters.key has no effect'],
    [{ default: { url: 'http://a.test' } }, 'give each client its own'],
    [{ default: { readTimeout: 0 } }, 'not only of clients'],
    [{ default: { 'defaultRequestHeaders.a': 'b' } }, 'reaches only the services'],
    [{ readTimeout: 5000 }, 'readTimeout has no effect'],
  ])('with %j gives one warning', (config, text) => {
    expect(withConfig(config).warnings).toEqual([expect.stringContaining(text)]);
  });

  it.each([
    ['readTimeout=30s', 'must be a whole number'],
    ['url=http://u:1#s3cret@a.test', 'percent-encoded'],
    ['defaultRequestHeaders.X-Key=s3cret\\nb', 'not a valid header'],
  ])('refuses %s at its line', (line, cause) => {
    const { mistakes } = load({ 'a.properties': `\n${root}.client.config.stock.${line}` });
    expect(mistakes).toEqual([expect.stringMatching(`^a.properties:2: .*${cause}`)]);
    expect(mistakes[0]).not.toContain('s3cret');
  });
});

describe('the simple discovery client', () => {
  it("lists instances by uri or by host, and a profile's list replaces the whole list", () => {
    const files = {
      'a.yml': `${SIMPLE}.stock.v2:\n  - uri: http://a.test:1/\n  - { host: b.test, secure: true }`,
      'a-qa.properties': `${SIMPLE}.stock.v2[0].uri=http://qa.test:2`,
    };
    expect(load(files).options.services).toEqual({
      'stock.v2': { urls: ['http://a.test:1', 'https://b.test:443'] },
    });
    expect(load(files, { profiles: 'qa' }).options.services).toEqual({
      'stock.v2': { urls: ['http://qa.test:2'] },
    });
  });

  it.each([{ stock: { uri: 'http://a.test' } }, { stock: ['http://a.test'] }])(
    'warns of %j, which is no list of instances',
    (instances) => {
      expect(convert({ [SIMPLE]: instances })).toMatchObject({
        options: {},
        warnings: [expect.stringContaining('has no effect')],
      });
    },
  );
});

it.each([
  'feign.httpclient.max-connections',
  'spring.cloud.openfeign.compression.request.enabled',
  'spring.cloud.loadbalancer.retry.max-retries-on-same-service-instance',
  'spring.cloud.circuitbreaker.resilience4j.disable-time-limiter',
  'spring.http.clients.read-timeout',
  'spring.config.import',
])('%s is not skipped silently', (key) => {
  expect(convert({ [key]: 1 }).warnings).toEqual([expect.stringContaining(`${key} has no effect`)]);
});
