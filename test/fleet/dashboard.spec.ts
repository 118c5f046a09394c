import { redisFleet } from 'nestjs-breakwater/redis';
import { describe, expect, it } from 'vitest';
import { executablePath, useBrowser } from '../monitoring/browser.js';
import { act, button, expectText, rowOf, section, start } from '../monitoring/page.js';
import {
  clientFor,
  expectSoon,
  KEY,
  redisProgram,
  startRedis,
  startReplica,
  Stock,
} from './support.js';

describe.skipIf(!redisProgram || !executablePath)(
  "a fleet's dashboard",
  { timeout: 90_000 },
  () => {
    const open = useBrowser();

    it('shows and steers every replica, and says when its own is cut off', async () => {
      const redis = await startRedis();
      const b = await startReplica(redis, { replica: 'pod-b', circuit: { openFor: '1h' } });
      const c = await startReplica(redis, { replica: 'pod-c' });
      const client = clientFor(redis.port);
      const fleet = redisFleet({ client, name: 'shop', replica: 'pod-a' });
      const { url } = await start({ realTime: true, providers: [Stock], options: { fleet } });
      b.stock.isBroken = true;
      await b.call(20);

      const page = await open(`${url}/resilience`);
      await expectText(page.getByRole('banner'), 'shop · 3 replicas');
      await expectText(rowOf(page, KEY), /on 1 of 3 replicas .*20 of 20 calls failed.* Open/);
      await expectText(section(page, 'Replicas'), /pod-b \S+ 100% \S+ 1 pod-a .* pod-c/);
      await page.getByRole('link', { name: KEY }).click();
      await expectText(section(page, 'By replica'), /pod-b Open .* pod-a Closed .* pod-c Closed/);
      await act(page, 'Force closed', 'for 5 minutes');
      await expectText(page.getByRole('status'), 'forced closed for 5 minutes on every replica');
      await expectSoon(() => [b.command.forced, c.command.forced]).toEqual(['closed', 'closed']);

      client.disconnect();
      await expectText(page.getByRole('dialog').getByRole('alert'), 'Cut off from the fleet');
      await button(page, 'Force open').click();
      await expectText(section(page, 'Actions'), 'on one replica until the fleet is back?');
      await button(page, 'Confirm').click();
      await expectText(page.getByRole('status'), 'was forced open on this replica only');
      expect(c.command.forced).toBe('closed');

      await client.connect();
      await expectSoon(() => c.command.forced).toBe('open');
      await page.getByRole('dialog').getByRole('alert').waitFor({ state: 'detached' });
    });
  },
);
