import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, it, onTestFinished, vi } from 'vitest';
import { freePort } from '../support/free-port.js';

const PATIENTLY = { timeout: 40_000, interval: 100 };

it(
  'the built sample app starts, sheds its own overload, shows an outage on /health, and ends on SIGTERM',
  { timeout: 120_000 },
  async () => {
    const port = await freePort();
    const url = `http://127.0.0.1:${port}`;
    const child = spawn(process.execPath, ['build/sample-app/main.js'], {
      env: { ...process.env, PORT: String(port) },
    });
    onTestFinished(() => void child.kill('SIGKILL'));
    let output = '';
    child.stdout.on('data', (chunk) => (output += chunk));
    const get = async (path: string) => (await fetch(url + path)).text();

    await vi.waitFor(() => expect(output).toContain(`${url}/order/list`), PATIENTLY);
    await expect.poll(() => get('/order/list'), PATIENTLY).toContain('Anchor');
    for (const path of ['/hello', '/hello2'])
      expect(await get(path)).toMatch(/^(Hello|Sorry, that took too long)$/);
    expect(await get('/resilience')).toContain('<html');
    expect((await fetch(`${url}/payments/down/charge`, { method: 'POST' })).status).toBe(503);

    const crowd = await fetch(`${url}/demo/overload?seconds=1`, { method: 'POST' });
    const { browsing, payments, health }: any = await crowd.json();
    expect(browsing.refused).toBeGreaterThan(0);
    expect({ payments: payments.served, health: health.served }).toEqual({
      payments: 20,
      health: 5,
    });

    await fetch(`${url}/demo/products/slow`, { method: 'POST' });
    await expect.poll(() => get('/health'), PATIENTLY).toContain('"open":["ProductClient.list"]');
    expect(await get('/order/list')).toBe('[]');

    child.kill('SIGTERM');
    expect(await once(child, 'exit')).toEqual([null, 'SIGTERM']);
  },
);
