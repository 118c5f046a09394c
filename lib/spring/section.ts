import { suggest } from '../options/nearest.js';
import { parseDuration } from './duration.js';
import type { Environment } from './environment.js';
import { keyOf, relaxed, type Property } from './property.js';

/** Java's largest `int`, which is also the longest timer. */
export const MAX_INT = 2 ** 31 - 1;
const FLAGS = new Map([
  ...['true', 'yes', 'on', '1'].map((word) => [word, true] as const),
  ...['false', 'no', 'off', '0'].map((word) => [word, false] as const),
]);

export function splitList(text: string): string[] {
  return text
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean);
}

function numberIn(text: string): number {
  return Number.parseFloat(text.replaceAll('_', ''));
}

function within(value: number, least: number, most: number): number | undefined {
  return value >= least && value <= most ? value : undefined;
}

/** A value can run on into the lines below it, so only a short word is safe to quote. */
function instead({ value }: Property): string {
  if (value?.includes(' #')) return '; a comment needs a line of its own';
  return /^[\w.,%-]{0,12}$/.test(value ?? '') ? `, not "${value ?? ''}"` : '';
}

interface Entry {
  /** The key's parts after the section's prefix, as written. */
  readonly path: readonly string[];
  readonly property: Property;
}

/** The keys under one prefix. A bad value is noted as a mistake, and reads as not set. */
export class Section {
  private readonly keys = new Map<string, Entry>();
  /** The names that were asked for, by their relaxed form. */
  private readonly known = new Map<string, string>();

  constructor(
    private readonly environment: Environment,
    readonly prefix: string,
  ) {}

  /** Given several prefixes for the same settings, the later outranks the earlier. */
  static under(environment: Environment, ...prefixes: string[]): Section {
    const section = new Section(environment, prefixes.at(-1)!);
    for (const prefix of prefixes) {
      const depth = prefix.split('.').length;
      for (const property of environment.properties) {
        if (relaxed(keyOf(property)).startsWith(`${relaxed(prefix)}.`))
          section.set(property.path.slice(depth), property);
      }
    }
    return section;
  }

  set(path: readonly string[], property: Property): void {
    this.keys.set(relaxed(path.join('.')), { path, property });
  }

  find(name: string): Property | undefined {
    const outranking = this.environment.findVariable(`${this.prefix}.${name}`);
    const property = outranking ?? this.keys.get(relaxed(name))?.property;
    return property?.value === null ? undefined : property;
  }

  /**
   * Hands the keys under `parent` to a section for each name that follows it. `lengthOfName` says
   * how many of the parts after `parent` make up that name.
   */
  children(
    parent: string,
    lengthOfName: (path: readonly string[]) => number = () => 1,
  ): Map<string, Section> {
    const children = new Map<string, [string, Section]>();
    for (const [key, { path, property }] of this.below(parent)) {
      if (!property.value && path.length === 1) continue;
      const length = Math.max(1, lengthOfName(path));
      const name = path.slice(0, length).join('.');
      const prefix = [this.prefix, parent, name].filter(Boolean).join('.');
      const child = children.get(relaxed(name)) ?? [name, new Section(this.environment, prefix)];
      if (property.value !== null) children.set(relaxed(name), child);
      if (path.length === length) continue;
      child[1].set(path.slice(length), property);
      this.keys.delete(key);
    }
    return new Map(children.values());
  }

  /** Keys that are known, and need no warning although nothing reads them. */
  accept(...names: string[]): void {
    for (const name of names) this.known.set(relaxed(name), name);
  }

  /** A known key that has no counterpart. */
  decline(name: string, advice: string): void {
    this.accept(name);
    const property = this.find(name);
    if (property?.value) this.warnOfNoEffect(property, `; ${advice}`);
  }

  warnOfUnused(advice?: string): void {
    for (const { property } of this.unused())
      this.warnOfNoEffect(property, advice ? `; ${advice}` : '');
  }

  /** For a section whose every real key has been asked for, so that the rest are misspelt. */
  warnOfUnknown(): void {
    for (const { path, property } of this.unused())
      this.warnOfNoEffect(property, suggest(path.join('.'), [...this.known.values()]));
  }

  /** `convert` gives `undefined` for a value that is not what `expected` describes. */
  read<T>(
    name: string,
    expected: string,
    convert: (text: string) => T | undefined,
    advice?: string,
  ): T | undefined {
    this.accept(name);
    const property = this.find(name);
    if (property === undefined) this.environment.refuseIfSwallowed(`${this.prefix}.${name}`);
    const text = property && this.environment.resolve(property, advice);
    if (property === undefined || text === undefined) return undefined;
    return (
      convert(text) ??
      this.environment.findings.refuse(property, `must be ${expected}${instead(property)}`)
    );
  }

  text(name: string, advice?: string): string | undefined {
    return this.read(name, 'text', String, advice) || undefined;
  }

  flag(name: string): boolean | undefined {
    return this.read(name, 'true or false', (text) => FLAGS.get(text.toLowerCase()));
  }

  /** A constant of a Java enum. */
  choice<const T extends string>(name: string, ...constants: T[]): T | undefined {
    return this.read(name, constants.join(' or '), (text) =>
      constants.find((constant) => relaxed(constant) === relaxed(text)),
    );
  }

  integer(name: string, least: number, most: number = MAX_INT): number | undefined {
    return this.read(name, `a whole number from ${least} to ${most}`, (text) =>
      within(/^[+-]?\d[\d_]*(\.0)?$/.test(text) ? numberIn(text) : NaN, least, most),
    );
  }

  decimal(name: string, least: number, most: number): number | undefined {
    return this.read(name, `a number from ${least} to ${most}`, (text) =>
      within(/^\+?\d[\d_]*(\.\d*)?[fd]?$/i.test(text) ? numberIn(text) : NaN, least, most),
    );
  }

  /** In milliseconds. */
  duration(name: string, { orZero = false } = {}): number | undefined {
    const range = `${orZero ? '' : 'above zero and '}up to 24 days`;
    return this.read(name, `a duration ${range}, such as 500, 2s or PT2.5S`, (text) =>
      within(parseDuration(text), orZero ? 0 : Number.MIN_VALUE, MAX_INT),
    );
  }

  /** A map whose keys are the user's own, and so keep their spelling. */
  entries(name: string): [string, string][] {
    return this.below(name).map(([key, { path }]) => [path.join('.'), this.text(key) ?? '']);
  }

  private below(parent: string): [string, Entry][] {
    if (parent === '') return [...this.keys];
    const depth = parent.split('.').length;
    return [...this.keys]
      .filter(([key]) => key.startsWith(`${relaxed(parent)}.`))
      .map(([key, { path, property }]) => [key, { path: path.slice(depth), property }]);
  }

  private unused(): Entry[] {
    return [...this.keys]
      .filter(([key, { property }]) => !this.known.has(key) && property.value !== null)
      .map(([, entry]) => entry);
  }

  private warnOfNoEffect(property: Property, ending: string): void {
    this.environment.findings.warnOf(property, `has no effect here${ending}`);
  }
}
