import { Get } from '@nestjs/common';
import { remote, ResilientClient } from 'nestjs-breakwater';
import { describe, expect, it } from 'vitest';
import { startContext } from '../support/app.js';
import { startStub } from '../support/stub.js';
import { convert, load } from './load.js';

const HYSTRIX_TIMEOUT = 'hystrix.command.default.execution.isolation.thread.timeoutInMilliseconds';
const TIME_LIMIT = 'resilience4j.timelimiter.configs.default.timeoutDuration';
const NO_TIME_LIMIT = 'spring.cloud.circuitbreaker.resilience4j.disable-time-limiter';
const SIMPLE = 'spring.cloud.discovery.client.simple.instances';

@ResilientClient({ name: 'stock' })
class Stock {
  @Get('items')
  items(): Promise<object> {
    return remote();
  }
}

describe.each(['feign', 'spring.cloud.openfeign'])('%s.client.config', (root) => {
  const withConfig = (config: object, others: object = {}) =>
    convert({ [`${root}.client.config`]: config, ...others });

  it('gives its default read timeout to clients, and to the methods that wait for them', () => {
    expect(withConfig({ default: { readTimeout: 30_000, loggerLevel: 'full' } })).toEqual({
      options: { defaults: { timeout: 30_000 }, services: { '*': { timeout: 30_000 } } },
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

  it.each([HYSTRIX_TIMEOUT, TIME_LIMIT])(
    'gives its default timeout and headers to a client that it does not name, whatever %s is',
    async (key) => {
      const { url } = await startStub(({ headers }, response) => response.end(headers['x-shop']));
      @ResilientClient({ name: 'unnamed', url })
      class Unnamed {
        @Get()
        shop(): Promise<string> {
          return remote();
        }
      }
      const config = { default: { readTimeout: 30_000, 'defaultRequestHeaders.X-Shop': 'north' } };
      const { options, warnings } = withConfig(config, { [key]: 1000 });
      const { app, resilience, logs } = await startContext({ options, providers: [Unnamed] });
      expect(String(await app.get(Unnamed).shop())).toBe('north');
      expect(resilience.command('Unnamed.shop').options.timeout).toBe(30_000);
      expect(options.defaults).toEqual({ timeout: 1000 });
      expect([...warnings, ...logs.filter((line) => line.startsWith('warn'))]).toEqual([]);
    },
  );

  it('shortens no timeout but those of clients', () => {
    expect(withConfig({ default: { readTimeout: 300 } }).options).toEqual({
      services: { '*': { timeout: 300 } },
    });
  });

  it('makes no named service of a client that sets nothing', () => {
    const config = { default: { readTimeout: 300 }, stock: { loggerLevel: 'full' } };
    expect(withConfig(config).options.services).toEqual({ '*': { timeout: 300 } });
  });

  it('is not bounded by a time limiter that the file disables', () => {
    const { options, warnings } = withConfig(
      { default: { readTimeout: 30_000 }, stock: { readTimeout: 9000 } },
      { [TIME_LIMIT]: '1s', [`${root}.circuitbreaker.enabled`]: true, [NO_TIME_LIMIT]: true },
    );
    expect(options.services).toEqual({ stock: { timeout: 9000 }, '*': { timeout: 30_000 } });
    expect(warnings).toEqual([]);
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
    [{ default: { readTimeout: 0 } }, 'turns off the default timeout of every command'],
    [{ stock: { readTimout: 5000 } }, 'did you mean "readTimeout"?'],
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

describe("services['*']", () => {
  it('gives way to what a service sets itself', async () => {
    const stock = { urls: ['http://a.test'], timeout: 70 };
    const { resilience } = await startContext({
      options: { services: { '*': { timeout: 5000, retry: true }, stock } },
      providers: [Stock],
    });
    expect(resilience.command('Stock.items').options).toMatchObject({
      timeout: 70,
      retry: { attempts: 3 },
    });
  });

  it('cannot say where a service is', async () => {
    const options = { services: { '*': { urls: ['http://a.test'] } } };
    await expect(startContext({ options })).rejects.toThrow('cannot have urls or dns');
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
  NO_TIME_LIMIT,
  'spring.cloud.circuitbreaker.bulkhead.resilience4j.enabled',
  'spring.http.clients.read-timeout',
  'spring.config.import',
])('%s is not skipped silently', (key) => {
  expect(convert({ [key]: 1 }).warnings).toEqual([expect.stringContaining(`${key} has no effect`)]);
});
