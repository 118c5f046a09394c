import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';

async function run(program: string) {
  const { stdout, stderr } = await promisify(execFile)(
    process.execPath,
    ['--expose-gc', `build/test/programs/core/${program}.js`],
    { timeout: 50_000 },
  );
  expect(stderr).toBe('');
  return JSON.parse(stdout);
}

it(
  'starts 200 apps fresh, keeps none, and lets the process exit by itself',
  { timeout: 60_000 },
  async () => {
    const { fresh, answer, retained } = await run('many-apps');
    expect([fresh, answer]).toEqual([200, 'timed out']);
    expect(retained).toBeLessThan(3);
  },
);

it('keeps no chain of calls when each starts the next', async () => {
  expect((await run('polling')).retained).toBeLessThan(3);
});
