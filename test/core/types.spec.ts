import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, it } from 'vitest';
import { compile } from '../support/compile.js';

const FIXTURE = resolve('test/core/types/fallbacks.ts');

it('compiles right fallbacks, and not wrong ones', { timeout: 120_000 }, () => {
  expect(compile([FIXTURE])).toEqual([]);
});

it('says in a sentence what is wrong', { timeout: 120_000 }, () => {
  const errors = compile([], {
    [FIXTURE]: readFileSync(FIXTURE, 'utf8').replaceAll('@ts-expect-error', ''),
  }).join('\n');
  expect(errors).toContain('This class has no method named txt');
  expect(errors).toContain('A @Resilient method must return a Promise or an Observable');
});
