import { expect, it } from 'vitest';
import { check } from './check.js';

it("runs the README's first example", async () => {
  expect(await check()).toBe('open');
}, 60_000);
