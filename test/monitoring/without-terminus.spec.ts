import { ResilienceHealthIndicator } from 'nestjs-breakwater';
import { expect, it, vi } from 'vitest';
import { startApp } from '../support/app.js';

vi.mock('@nestjs/terminus', () => {
  throw new Error("Cannot find package '@nestjs/terminus'");
});

it('boots, reports and shuts down without Terminus', async () => {
  const { app } = await startApp('express');
  const indicator = app.get(ResilienceHealthIndicator);
  expect(indicator.check().resilience.status).toBe('up');
  await app.close();
  expect(indicator.check().resilience.status).toBe('down');
});

it('stops the boot with the line to install when the health endpoint is on', async () => {
  await expect(startApp('express', { options: { endpoints: { health: true } } })).rejects.toThrow(
    'npm install @nestjs/terminus',
  );
});
