import { randomUUID } from 'node:crypto';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const page = readFileSync(new URL('../../docs/recipes.md', import.meta.url), 'utf8');

/** The first block in this language under a heading of docs/recipes.md. */
export function codeOf(heading: string, language = 'ts') {
  const section = page.split(/^## /m).find((text) => text.startsWith(`${heading}\n`));
  const code = new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, 'ms').exec(section ?? '')?.[1];
  if (!code) throw new Error(`docs/recipes.md has no ${language} block under "${heading}"`);
  return code;
}

/** Runs code as a module of this folder, and gives its exports. */
export async function load(code: string) {
  const path = fileURLToPath(new URL(`${randomUUID()}.generated.ts`, import.meta.url));
  writeFileSync(path, code);
  try {
    return await import(path);
  } finally {
    rmSync(path);
  }
}
