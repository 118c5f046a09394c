import {
  BadRequestException,
  InternalServerErrorException,
  NotFoundException,
} from '@nestjs/common';
import axios from 'axios';
import { RemoteCallError, type RunOptions } from 'nestjs-breakwater';
import { expect, it } from 'vitest';
import { startContext } from '../support/app.js';
import { startStub } from '../support/stub.js';
import { counted, errorOf } from './helpers.js';

async function outcomeOf(error: unknown, options: Partial<RunOptions<unknown>> = {}) {
  const { resilience } = await startContext();
  await Promise.allSettled([
    resilience.run({ key: 'dep', ...options }, () => Promise.reject(error)),
  ]);
  return Object.keys(counted(resilience.command('dep'))).join();
}

it('lets a hundred not-found errors through, with no fallback and a closed circuit', async () => {
  const { resilience } = await startContext();
  const missing = new NotFoundException();
  for (let call = 0; call < 100; call++) {
    expect(
      await errorOf(
        resilience.run({ key: 'dep', fallback: () => 0, retry: true }, () =>
          Promise.reject(missing),
        ),
      ),
    ).toBe(missing);
  }
  expect([resilience.command('dep').state, counted(resilience.command('dep'))]).toEqual([
    'closed',
    { ignored: 100 },
  ]);
});

it.each([
  [304, 'ignored'],
  [400, 'ignored'],
  [404, 'ignored'],
  [408, 'failure'],
  [429, 'failure'],
  [500, 'failure'],
  [503, 'failure'],
])('an upstream %i is %s', async (status, outcome) => {
  const { url } = await startStub((_, response) => response.writeHead(status).end());
  expect(await outcomeOf(await errorOf(axios.get(url)))).toBe(outcome);
  expect(await outcomeOf(new RemoteCallError('other', { upstream: { status, body: '' } }))).toBe(
    outcome,
  );
});

it("takes a 5xx, and a database's numbered error, for failures", async () => {
  expect(await outcomeOf(new InternalServerErrorException())).toBe('failure');
  expect(await outcomeOf(Object.assign(new Error('unauthorised'), { code: 5 }))).toBe('failure');
});

it('lets isFailure decide, and ignoreErrors outrank it', async () => {
  class Declined extends Error {}
  class Expired extends Declined {}
  expect(await outcomeOf(new BadRequestException(), { isFailure: () => true })).toBe('failure');
  expect(await outcomeOf(new Error(), { isFailure: () => false })).toBe('ignored');
  expect(await outcomeOf(new Expired(), { isFailure: () => true, ignoreErrors: [Declined] })).toBe(
    'ignored',
  );
});
