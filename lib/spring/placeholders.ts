import { randomBytes, randomInt, randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { relaxed } from './property.js';

const MAX_DEPTH = 32;
const MAX_LENGTH = 65_536;

/** Such as `@project.version@`, which Maven replaces when it builds. */
export const MAVEN_TOKEN = /^@[\w.-]+@/;

/** Its message ends a sentence about the key that holds the placeholder. */
export class PlaceholderError extends Error {}

function randomIn(range: string | undefined): number {
  const bounds = range?.split(',').map(Number) ?? [2 ** 31];
  const [least, most] = bounds.length > 1 ? bounds : [0, ...bounds];
  if (!(least! < most!)) throw new PlaceholderError('asks for a random number in an empty range');
  return randomInt(least!, most!);
}

/** What Spring supplies by itself, and instance ids are often made of. */
function builtIn(name: string): string | undefined {
  const number = /^random\.(?:int|long)(?:[[(](\d{1,12}(?:,\d{1,12})?)[\])])?$/.exec(name);
  if (number) return String(randomIn(number[1]));
  switch (relaxed(name)) {
    case 'random.value':
      return randomBytes(16).toString('hex');
    case 'random.uuid':
      return randomUUID();
    case 'spring.cloud.client.hostname':
      return hostname();
    default:
      return undefined;
  }
}

function closingBrace(text: string, start: number): number {
  for (let index = start, open = 0; index < text.length; index++) {
    if (text[index] === '{') open++;
    else if (text[index] === '}' && --open === 0) return index;
  }
  throw new PlaceholderError('has a "${" that is never closed');
}

/** Splits at the first colon that is outside any placeholder nested in the name. */
function nameAndDefault(placeholder: string): [name: string, fallback?: string] {
  for (let index = 0; index < placeholder.length; index++) {
    if (placeholder[index] === '{') index = closingBrace(placeholder, index);
    else if (placeholder[index] === ':')
      return [placeholder.slice(0, index), placeholder.slice(index + 1)];
  }
  return [placeholder];
}

type Lookup = (name: string) => string | undefined;

/** Replaces `${name}` and `${name:default}`. */
export class Placeholders {
  private readonly known = new Map<string, string>();

  /** `supply` answers for names that `find` lacks, and its values are final. */
  constructor(
    private readonly find: Lookup,
    private readonly supply: Lookup,
  ) {}

  expand(text: string, depth: number = 0): string {
    if (depth > MAX_DEPTH) throw new PlaceholderError('has placeholders that refer to each other');
    let result = '';
    let done = 0;
    for (let start = text.indexOf('${'); start >= 0; start = text.indexOf('${', done)) {
      const end = closingBrace(text, start);
      result += text.slice(done, start) + this.valueOf(text.slice(start + 2, end), depth + 1);
      done = end + 1;
      if (result.length > MAX_LENGTH)
        throw new PlaceholderError(`grows past ${MAX_LENGTH} characters`);
    }
    return result + text.slice(done);
  }

  private valueOf(placeholder: string, depth: number): string {
    const [written, fallback] = nameAndDefault(placeholder);
    const name = this.expand(written, depth).trim();
    const value = this.known.get(name) ?? this.lookUp(name, depth);
    if (value !== undefined) return value;
    if (fallback !== undefined) return this.expand(fallback, depth);
    throw new PlaceholderError(`needs \${${written}}, which is not set and has no default`);
  }

  private lookUp(name: string, depth: number): string | undefined {
    const found = this.find(name);
    const value =
      found === undefined ? (this.supply(name) ?? builtIn(name)) : this.expand(found, depth);
    if (value !== undefined) this.known.set(name, value);
    return value;
  }
}
