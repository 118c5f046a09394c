import { Injectable } from '@nestjs/common';
import { Resilient } from 'nestjs-breakwater';
import { lastValueFrom, of } from 'rxjs';
import { describe, expect, it } from 'vitest';
import { startContext } from '../support/app.js';

@Injectable()
class Prices {
  @Resilient({ group: 'db', cache: { scope: 'app', ttl: '1m', keyBy: (id: string) => id } })
  get(id: string) {
    return of(id);
  }
}

/** Fills the group's only slot for this long. */
async function start() {
  const options = { groups: { db: { bulkhead: { maxConcurrent: 1 } } } };
  const { app, clock, resilience } = await startContext({ providers: [Prices], options });
  const occupy = (time: number) =>
    void resilience.run({ key: 'other', group: 'db' }, () => clock.sleep(time));
  return { prices: app.get(Prices), clock, occupy };
}

describe('a cached method of unknown kind, whose first calls queue', () => {
  it('replays the values that a subscriber left in the cache', async () => {
    const { prices, clock, occupy } = await start();
    occupy(10);
    const first = lastValueFrom(prices.get('a'));
    await clock.advance(10);
    expect([await first, await lastValueFrom(prices.get('a'))]).toEqual(['a', 'a']);
  });

  it('gives its value to a subscriber who joins a call that is still finding out', async () => {
    const { prices, clock, occupy } = await start();
    occupy(10);
    const unsubscribed = prices.get('a');
    await clock.advance(1);
    const joined = lastValueFrom(prices.get('a'));
    await clock.advance(10);
    expect([await joined, await lastValueFrom(unsubscribed)]).toEqual(['a', 'a']);
  });
});
