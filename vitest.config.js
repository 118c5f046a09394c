import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const lib = fileURLToPath(new URL('lib', import.meta.url));

export default defineConfig({
  resolve: {
    alias: [
      { find: /^nestjs-breakwater$/, replacement: `${lib}/index.ts` },
      { find: /^nestjs-breakwater\/(\w+)$/, replacement: `${lib}/$1/index.ts` },
    ],
  },
  test: {
    include: ['test/**/*.spec.ts', 'sample-app/**/*.spec.ts'],
    exclude: ['**/node_modules/**', 'test/{install,interop}/**'],
    testTimeout: 30_000,
    hookTimeout: 60_000,
    // One more than the cores of a small machine, since the fleet's tests mostly wait for Redis.
    maxWorkers: 3,
  },
});
