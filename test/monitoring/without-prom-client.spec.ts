import { expect, it, vi } from 'vitest';
import { startApp } from '../support/app.js';

vi.mock('prom-client', () => {
  throw new Error('Cannot find package');
});

it('needs prom-client only for the metrics endpoint, and says how to install it', async () => {
  const { url } = await startApp('express', { options: { endpoints: { dashboard: true } } });
  expect((await fetch(`${url}/resilience/overview`)).status).toBe(200);
  await expect(startApp('express', { options: { endpoints: { metrics: true } } })).rejects.toThrow(
    'run: npm install prom-client',
  );
});
