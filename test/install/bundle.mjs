// Bundles compiled programs with all their packages, into a folder.
// Usage: node bundle.mjs <variant> <out folder> <program.js>...
import { build } from 'esbuild';
import { readFileSync } from 'node:fs';
import { parse, resolve } from 'node:path';
import { promisify } from 'node:util';
import webpack from 'webpack';

const [variant, out, ...programs] = process.argv.slice(2);
const entries = Object.fromEntries(programs.map((path) => [parse(path).name, resolve(path)]));
const isEsm = JSON.parse(readFileSync('package.json', 'utf8')).type === 'module';
const extension = isEsm ? '.mjs' : '.cjs';

// Nest and Terminus import packages that may be missing, and any bundle of them must allow for
// that. Our package gets no such help.
const NEST = /node_modules\/@nestjs\//;

function withEsbuild(folder, options) {
  const allowMissing = (bundler) =>
    bundler.onResolve({ filter: /^[^./]/ }, async ({ path, importer, kind, resolveDir }) => {
      if (!NEST.test(importer)) return undefined;
      const found = await bundler.resolve(path, { kind, resolveDir });
      return found.errors.length > 0 ? { external: true } : undefined;
    });
  // CommonJS packages in an ESM bundle need a `require`.
  const js = `const require = process.getBuiltinModule('module').createRequire(import.meta.url);`;
  return build({
    entryPoints: entries,
    outdir: folder,
    outExtension: { '.js': extension },
    bundle: true,
    platform: 'node',
    ...(isEsm && { format: 'esm', banner: { js } }),
    plugins: [{ name: 'allow-missing', setup: allowMissing }],
    loader: { '.map': 'empty', '.d.ts': 'empty' },
    logLevel: 'error',
    ...options,
  });
}

async function withWebpack(folder, minimize) {
  const stats = await promisify(webpack)({
    entry: entries,
    mode: minimize ? 'production' : 'none',
    target: 'node',
    output: { path: folder, filename: '[name].cjs', asyncChunks: false },
    optimization: { emitOnErrors: true },
  });
  const { errors } = stats.toJson({ all: false, errors: true });
  const ours = errors.filter(({ moduleName }) => !NEST.test(moduleName));
  if (ours.length > 0)
    throw new Error(ours.map(({ moduleName, message }) => `${moduleName}: ${message}`).join('\n'));
}

const bundlers = {
  esbuild: (folder) => withEsbuild(folder),
  'esbuild-keep-names': (folder) => withEsbuild(folder, { minify: true, keepNames: true }),
  'esbuild-minified': (folder) => withEsbuild(folder, { minify: true }),
  webpack: (folder) => withWebpack(folder, false),
  'webpack-minified': (folder) => withWebpack(folder, true),
};

await bundlers[variant](out);
