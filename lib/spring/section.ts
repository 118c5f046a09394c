import type { Environment } from './environment.js';
import { keyOf, relaxed, type Property } from './property.js';

/** Java's largest `int`, which is also the longest timer. */
const MAX_INT = 2 ** 31 - 1;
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

/** A value can run on into the lines below it, so only a short word is safe to quote. */
function instead({ value }: Property): string {
  if (value?.includes(' #')) return '; a comment needs a line of its own';
  return /^[\w.,%-]{0,12}$/.test(value ?? '') ? `, not "${value ?? ''}"` : '';
}

/** The keys under one prefix. A bad value is noted as a mistake, and reads as not set. */
export class Section {
  private readonly properties = new Map<string, Property>();
  private readonly used = new Set<string>();

  constructor(
    private readonly environment: Environment,
    readonly prefix: string,
  ) {}

  static under(environment: Environment, prefix: string): Section {
    const section = new Section(environment, prefix);
    const depth = prefix.split('.').length;
    for (const property of environment.properties) {
      if (relaxed(keyOf(property)).startsWith(`${relaxed(prefix)}.`))
        section.set(property.path.slice(depth).join('.'), property);
    }
    return section;
  }

  set(name: string, property: Property): void {
    this.properties.set(relaxed(name), property);
  }

  find(name: string): Property | undefined {
    const outranking = this.environment.findVariable(`${this.prefix}.${name}`);
    const property = outranking ?? this.properties.get(relaxed(name));
    return property?.value === null ? undefined : property;
  }

  /** Keys that are known, and need no warning although nothing reads them. */
  accept(...names: string[]): void {
    for (const name of names) this.used.add(relaxed(name));
  }

  warnOfUnused(advice?: string): void {
    for (const [name, property] of this.properties) {
      if (this.used.has(name) || property.value === null) continue;
      this.environment.findings.warnOf(
        property,
        `has no effect here${advice ? `; ${advice}` : ''}`,
      );
    }
  }

  /** `convert` gives `undefined` for a value that is not what `expected` describes. */
  read<T>(name: string, expected: string, convert: (text: string) => T | undefined): T | undefined {
    this.accept(name);
    const property = this.find(name);
    if (property === undefined) this.environment.refuseIfSwallowed(`${this.prefix}.${name}`);
    const text = property && this.environment.resolve(property);
    if (property === undefined || text === undefined) return undefined;
    return (
      convert(text) ??
      this.environment.findings.refuse(property, `must be ${expected}${instead(property)}`)
    );
  }

  text(name: string): string | undefined {
    return this.read(name, 'text', String) || undefined;
  }

  flag(name: string): boolean | undefined {
    return this.read(name, 'true or false', (text) => FLAGS.get(text.toLowerCase()));
  }

  integer(name: string, least: number, most: number = MAX_INT): number | undefined {
    return this.read(name, `a whole number from ${least} to ${most}`, (text) => {
      const value = /^[+-]?\d[\d_]*(\.0)?$/.test(text) ? Number(text.replaceAll('_', '')) : NaN;
      return value >= least && value <= most ? value : undefined;
    });
  }

  /** A map whose keys are the user's own, and so keep their spelling. */
  entries(name: string): [string, string][] {
    const depth = `${this.prefix}.${name}`.split('.').length;
    return [...this.properties]
      .filter(([key]) => key.startsWith(`${relaxed(name)}.`))
      .map(([key, { path }]) => [path.slice(depth).join('.'), this.text(key) ?? '']);
  }
}
