import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { expect, it } from 'vitest';
import { compile } from './support/compile.js';

const pages = ['.', 'docs'].flatMap((folder) =>
  readdirSync(folder)
    .filter((name) => name.endsWith('.md'))
    .map((name) => ({
      path: resolve(folder, name),
      text: readFileSync(resolve(folder, name), 'utf8'),
    })),
);

function anchorsOf(text: string) {
  return [...text.matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
    title!
      .toLowerCase()
      .replaceAll(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

it('every example compiles against the built package', { timeout: 180_000 }, () => {
  const examples = pages.flatMap(({ path, text }) =>
    [...text.matchAll(/^```ts\n(.*?)^```/gms)].map(([, code], index) => [
      `${path}.${index + 1}.ts`,
      `${code}\nexport {};`,
    ]),
  );
  expect(examples.length).toBeGreaterThan(10);
  expect(compile([], Object.fromEntries(examples))).toEqual([]);
});

it('every link within the project leads somewhere', () => {
  const broken = pages.flatMap(({ path, text }) =>
    [...text.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)]
      .filter(([, file, anchor]) => {
        const target = file ? resolve(dirname(path), file) : path;
        return (
          !existsSync(target) ||
          (anchor && !anchorsOf(readFileSync(target, 'utf8')).includes(anchor))
        );
      })
      .map(([link]) => `${path}: ${link}`),
  );
  expect(broken).toEqual([]);
});
