import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import ts from 'typescript';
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

it('the reference names every export', () => {
  const entries = ['', '/spring', '/testing', '/otel', '/redis'].map(
    (entry) => `lib${entry}/index.ts`,
  );
  const program = ts.createProgram(entries, {
    module: ts.ModuleKind.NodeNext,
    noLib: true,
    types: [],
  });
  const checker = program.getTypeChecker();
  const names = entries
    .flatMap((entry) =>
      checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(entry)!)!),
    )
    .map(({ name }) => name);
  const reference = readFileSync('docs/options.md', 'utf8');
  expect(names).toContain('ResilienceModule');
  expect(names.filter((name) => !new RegExp(`\\b${name}\\b`).test(reference))).toEqual([]);
});
