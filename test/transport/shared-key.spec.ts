import { expect, it } from 'vitest';
import { startUpstream, status } from '../http/support.js';
import { startContext } from '../support/app.js';

const cache = { keyBy: () => 1, ttl: '1h' } as const;

it('gives a run no cache from another use of its key', async () => {
  const { resilience } = await startContext();
  await resilience.run({ key: 'db', cache }, () => 'read');
  expect(await resilience.run({ key: 'db' }, () => 'written')).toBe('written');
});

it('gives a fetch no cache from another use of its key', async () => {
  const upstream = await startUpstream();
  const { resilience } = await startContext();
  await resilience.createFetch({ key: 'shop', cache })(upstream.url);
  await resilience.createFetch({ key: 'shop' })(upstream.url);
  expect(upstream.seen).toHaveLength(2);
});

it('repeats a POST only for the fetch that is marked idempotent', async () => {
  const [one, other] = [await startUpstream(status(503)), await startUpstream(status(503))];
  const services = { shop: { urls: [one.url, other.url] } };
  const { resilience } = await startContext({ options: { services } });
  const marked = resilience.createFetch({ key: 'shop', idempotent: true });
  await resilience.createFetch({ key: 'shop' })('http://shop/', { method: 'POST' });
  expect(one.seen.length + other.seen.length).toBe(1);
  await marked('http://shop/', { method: 'POST' });
  expect(one.seen.length + other.seen.length).toBe(3);
});
