import { existsSync, readFileSync } from 'node:fs';
import { extname } from 'node:path';
import { LineCounter } from 'yaml';
import { ResilienceConfigError } from '../../errors.js';
import type { Document } from '../property.js';
import { readProperties } from './read-properties.js';
import { readYaml } from './read-yaml.js';

const READERS = new Map([
  ['.yaml', readYaml],
  ['.yml', readYaml],
  ['.properties', readProperties],
]);

function refuse(where: string, cause: string): never {
  throw new ResilienceConfigError([`${where}: ${cause}`]);
}

function readText(file: string): string {
  try {
    return new TextDecoder().decode(readFileSync(file));
  } catch (error) {
    return refuse(file, `cannot be read (${(error as Error).message})`);
  }
}

export function readFile(file: string): Document[] {
  const read =
    READERS.get(extname(file).toLowerCase()) ??
    refuse(file, 'must end in .yml, .yaml or .properties');
  const text = readText(file).replace(/\r\n?/g, '\n');
  // UTF-16 would otherwise pass for a file with none of our keys in it.
  if (text.includes('\0')) refuse(`${file}:1`, 'this is not UTF-8 text; save the file as UTF-8');

  const lines = new LineCounter();
  lines.addNewLine(0);
  for (const { index } of text.matchAll(/\n/g)) lines.addNewLine(index + 1);
  return read(text, (offset) => `${file}:${lines.linePos(offset).line}`);
}

/** `application-prod.yml` and its like, beside `application.yml`. */
export function readProfileFiles(file: string, profile: string): Document[] {
  const stem = file.slice(0, -extname(file).length);
  return [...READERS.keys()]
    .map((extension) => `${stem}-${profile}${extension}`)
    .filter((path) => existsSync(path))
    .flatMap(readFile);
}
