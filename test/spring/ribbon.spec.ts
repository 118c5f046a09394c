import { Get, Post } from '@nestjs/common';
import { remote, ResilientClient } from 'nestjs-breakwater';
import type { RequestListener } from 'node:http';
import { describe, expect, it } from 'vitest';
import { eventually } from '../eureka/session.js';
import { startContext } from '../support/app.js';
import { startStub } from '../support/stub.js';
import { convert } from './load.js';

const TIMEOUT = 'hystrix.command.default.execution.isolation.thread.timeoutInMilliseconds';

@ResilientClient({ name: 'ledger' })
class LedgerClient {
  @Get('balance')
  balance(): Promise<unknown> {
    return remote();
  }

  @Post('entries')
  post(): Promise<unknown> {
    return remote();
  }
}

/** Two instances, which give their answers to the requests in the order that these arrive. */
async function boot(keys: object, ...answers: (number | 'silence')[]) {
  const arrived: string[] = [];
  const handler: RequestListener = (request, response) => {
    const answer = answers[arrived.length] ?? 200;
    arrived.push(request.headers.host!);
    if (answer !== 'silence') response.writeHead(answer).end();
  };
  const stubs = await Promise.all([startStub(handler), startStub(handler)]);
  const servers = stubs.map(({ port }) => `127.0.0.1:${port}`).join();
  const { options } = convert({
    [TIMEOUT]: 60_000,
    'ledger.ribbon.listOfServers': servers,
    ...keys,
  });
  const { app, clock } = await startContext({ options, providers: [LedgerClient] });
  /** Lets retries, which have no delay, start. */
  const settled = async (call: Promise<unknown>) => {
    let result: string | undefined;
    void call.then(
      () => (result = 'ok'),
      (error) => (result = String(error.upstream?.status ?? error.code)),
    );
    await eventually(async () => {
      await clock.advance(0);
      expect(result).toBeDefined();
    });
    return result;
  };
  return { ledger: app.get(LedgerClient), clock, arrived, settled };
}

describe('in a running client', () => {
  it.each([
    [{}, 2],
    [{ MaxAutoRetriesNextServer: 0 }, 1],
    [{ MaxAutoRetries: 1 }, 4],
    [{ MaxAutoRetries: 2, MaxAutoRetriesNextServer: 0 }, 3],
  ])('%j makes %i attempts at a read', async (ribbon, attempts) => {
    const { ledger, arrived, settled } = await boot({ ribbon }, ...Array(9).fill(503));
    expect(await settled(ledger.balance())).toBe('503');
    expect(arrived).toHaveLength(attempts);
  });

  it.each([
    [{ MaxAutoRetries: 1 }, '500'],
    [{ retryableStatusCodes: '500, 501' }, 'ok'],
  ])('with %j, a 500 ends as %s', async (ribbon, result) => {
    const { ledger, settled } = await boot({ ribbon }, 500);
    expect(await settled(ledger.balance())).toBe(result);
  });

  it('a read moves to the next server after ReadTimeout', async () => {
    const { ledger, arrived, clock, settled } = await boot(
      { 'ribbon.ReadTimeout': 300 },
      'silence',
    );
    const result = settled(ledger.balance());
    await eventually(() => expect(arrived).toHaveLength(1));
    await clock.advance(300);
    expect(await result).toBe('ok');
    expect(new Set(arrived).size).toBe(2);
  });

  it('a write is sent once, whatever the file allows', async () => {
    const ribbon = { MaxAutoRetries: 3, OkToRetryOnAllOperations: true };
    const { ledger, arrived, settled } = await boot({ ribbon }, 503);
    expect(await settled(ledger.post())).toBe('503');
    expect(arrived).toHaveLength(1);
  });

  it("a write is still bounded when Hystrix's timeout is off", async () => {
    const keys = { 'hystrix.command.default.execution.timeout.enabled': false };
    const { ledger, arrived, clock, settled } = await boot(keys, 'silence');
    const result = settled(ledger.post());
    await eventually(() => expect(arrived).toHaveLength(1));
    await clock.advance(4000);
    expect(await result).toBe('TIMEOUT');
  });
});

describe('the options', () => {
  it("put a service's own keys over the shared ones, which reach the listed services too", () => {
    const config = {
      [TIMEOUT]: 9000,
      ribbon: { MaxAutoRetriesNextServer: 2, eureka: { enabled: false } },
      ledger: {
        ribbon: { 'max-auto-retries-next-server': 0, IsSecure: true, listOfServers: 'a.test' },
      },
    };
    expect(convert(config, { services: ['tax'] })).toEqual({
      options: {
        defaults: { timeout: 9000 },
        services: { ledger: { urls: ['https://a.test'], failover: 0 }, tax: { failover: 2 } },
      },
      warnings: [],
      mistakes: [],
    });
  });

  it.each([
    [
      {
        [TIMEOUT]: 3000,
        'a.ribbon': { ConnectTimeout: 500, ReadTimeout: 2000, MaxAutoRetries: 1 },
      },
      /10000 ms for a.* 3000 ms/,
    ],
    [{ 'a.ribbon.OkToRetryOnAllOperations': true }, /OkToRetryOnAllOperations .*idempotent: true/],
    [{ [TIMEOUT]: 9000, 'ribbon.ReadTimeout': 100 }, /reaches only the services/],
  ])('%j gives one warning', (config, warning) => {
    expect(convert(config).warnings).toEqual([expect.stringMatching(warning)]);
  });
});
