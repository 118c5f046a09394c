// Runs every `*.bench.ts` beside this file, or those named on the command line.
import { readdirSync } from 'node:fs';
import { cpus } from 'node:os';
import type { Suite } from './harness.js';

const all = readdirSync(new URL('.', import.meta.url))
  .filter((file) => file.endsWith('.bench.js'))
  .map((file) => file.replace('.bench.js', ''));
const wanted = process.argv.length > 2 ? process.argv.slice(2) : all;
const unknown = wanted.filter((name) => !all.includes(name));
if (unknown.length > 0)
  throw new Error(`No suite named ${unknown.join(', ')}. There are: ${all.join(', ')}`);

console.log(`Node ${process.version}, ${process.arch}, ${cpus().length} cores`);
for (const name of wanted) {
  const suite = (await import(`./${name}.bench.js`)).default as Suite;
  const findings = await suite();
  console.log(`\n## ${name}\n\n| Work | Result | Goal |\n| --- | --- | --- |`);
  for (const { work, result, goal, met } of findings) {
    console.log(
      `| ${work} | ${result} | ${goal ? `${goal}: ${met ? 'met' : '**missed**'}` : ''} |`,
    );
  }
}
