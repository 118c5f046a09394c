// The last step of the CommonJS build.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';

const folder = new URL('../dist/cjs/', import.meta.url);
writeFileSync(new URL('package.json', folder), JSON.stringify({ type: 'commonjs' }));

// For `await import()`, tsc puts a `require` in a callback. Bundlers cannot see the `try` around
// that, and stop when an optional peer is missing. So the callback is taken away.
const DEFERRED = /await Promise\.resolve\(\)\.then\(\(\) => (__importStar\(require\('.+?'\)\))\)/g;

for (const name of readdirSync(folder, { recursive: true })) {
  if (!name.endsWith('.js')) continue;
  const file = new URL(name, folder);
  writeFileSync(file, readFileSync(file, 'utf8').replaceAll(DEFERRED, 'await $1'));
}
