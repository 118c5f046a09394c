// Bundles the page into one module, so that it ships in both builds and survives users' bundlers.
import { build } from 'esbuild';
import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const here = dirname(fileURLToPath(import.meta.url));
const { outputFiles } = await build({
  absWorkingDir: here,
  entryPoints: ['main.tsx', 'styles/page.css'],
  outdir: 'out',
  write: false,
  bundle: true,
  minify: true,
  target: 'es2022',
});
const [script, style] = ['.js', '.css'].map(
  (ending) => outputFiles.find(({ path }) => path.endsWith(ending)).text,
);

const licences = ['preact', 'uplot'].map((name) => {
  const folder = dirname(createRequire(import.meta.url).resolve(`${name}/package.json`));
  return `${name}\n\n${readFileSync(join(folder, 'LICENSE'), 'utf8')}`;
});

const page = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Breakwater</title>
<link rel="icon" href="data:,">
<style>${style}</style>
<body>
<noscript>This page needs JavaScript.</noscript>
<div id="app"></div>
<script>${script}</script>
<!--
${licences.join('\n')}
-->`;

const hash = (text) => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
const policy = [
  "default-src 'none'",
  `script-src ${hash(script)}`,
  `style-src ${hash(style)}`,
  "connect-src 'self'",
  'img-src data:',
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join('; ');

writeFileSync(
  join(here, '../page.generated.ts'),
  `// Made by page/build.mjs.
export const PAGE: string = ${JSON.stringify(page)};
export const SECURITY_POLICY: string = ${JSON.stringify(policy)};
`,
);
