import type { EndpointsOptions } from 'nestjs-breakwater';
import type { Locator, Page } from 'playwright-core';
import { expect } from 'vitest';
import { startApp, type AppSpec } from '../support/app.js';
import { allow } from './support.js';

export const PATIENTLY = { timeout: 15_000, interval: 25 };
export const endpoints: EndpointsOptions = { dashboard: true, admin: true, guards: [allow] };

export const start = (spec: AppSpec = {}) =>
  startApp('express', { ...spec, options: { endpoints, ...spec.options } });

export const rowOf = (page: Page, key: string) =>
  page.getByRole('row').filter({ has: page.getByRole('link', { name: key, exact: true }) });
export const section = (page: Page, name: string) => page.getByRole('region', { name });
export const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
export const textOf = async (locator: Locator) => (await locator.innerText()).replace(/\s+/g, ' ');

export function expectText(locator: Locator, text: string | RegExp) {
  return expect.poll(() => textOf(locator), PATIENTLY).toMatch(text);
}

export function expectKeys(page: Page, keys: string[]) {
  return expect.poll(() => page.getByRole('link').allTextContents(), PATIENTLY).toEqual(keys);
}

export async function act(page: Page, name: string, lifetime?: string) {
  await button(page, name).click();
  if (lifetime) await page.getByLabel('How long').selectOption(lifetime);
  await button(page, 'Confirm').click();
}

export async function typeOption(page: Page, path: string, value: string) {
  await page.getByLabel('Option', { exact: true }).fill(path);
  await page.getByLabel('Value').fill(value);
}
