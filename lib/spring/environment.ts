import type { Findings } from './findings.js';
import { MAVEN_TOKEN, PlaceholderError, Placeholders } from './placeholders.js';
import { keyOf, relaxed, type Property } from './property.js';

/** The variables that stand for a key in Spring Boot: `SERVER_PORT` for `server.port`. */
function variableFor(key: string): string | undefined {
  const upper = key.toUpperCase().replaceAll('.', '_');
  return [key, upper.replaceAll('-', ''), upper.replaceAll('-', '_')].find((name) =>
    Object.hasOwn(process.env, name),
  );
}

/** The keys in force, weakest first, under the process's environment variables. */
export class Environment {
  private readonly byKey = new Map<string, Property>();
  private readonly placeholders = new Placeholders(
    (name) => {
      const property = this.find(name);
      return property && (property.value ?? '').trim();
    },
    (name) => this.supplied.get(relaxed(name))?.(),
  );

  constructor(
    readonly properties: readonly Property[],
    readonly findings: Findings,
    private readonly supplied: ReadonlyMap<string, () => string> = new Map(),
  ) {
    for (const property of properties) this.byKey.set(relaxed(keyOf(property)), property);
  }

  /** A copy in which `${name}` has a value even if no key gives it one. */
  supplying(name: string, value: () => string): Environment {
    const supplied = new Map(this.supplied).set(relaxed(name), value);
    return new Environment(this.properties, this.findings, supplied);
  }

  find(key: string): Property | undefined {
    return this.findVariable(key) ?? this.byKey.get(relaxed(key));
  }

  findVariable(key: string): Property | undefined {
    const variable = variableFor(key);
    if (variable === undefined) return undefined;
    const where = `environment variable ${variable}`;
    return { path: key.split('.'), value: process.env[variable]!, where };
  }

  /** To YAML, `port:80` with no space is no key: it is the text of the key above it. */
  refuseIfSwallowed(key: string): void {
    const path = relaxed(key).split('.');
    for (let depth = 1; depth < path.length; depth++) {
      const parent = this.byKey.get(path.slice(0, depth).join('.'));
      const names = [path[depth], path.slice(depth).join('.')];
      const words = relaxed(parent?.value ?? '').split(' ');
      if (words.some((word) => names.includes(/^([^:：=]+)[:：=]/.exec(word)?.[1] ?? '')))
        this.findings.refuse(
          parent!,
          'holds text in the place of keys; write "key: value", with a plain space',
        );
    }
  }

  /**
   * Only values that are asked for are resolved, so the rest of Spring's need not resolve here.
   * `advice` ends the message about a value that cannot be.
   */
  resolve(property: Property, advice?: string): string | undefined {
    const refuse = (cause: string): undefined => this.findings.refuse(property, cause, advice);
    try {
      const text = this.placeholders.expand(property.value ?? '').trim();
      if (MAVEN_TOKEN.test(text)) return refuse('holds an @token@ that only Maven can replace');
      if (text.includes('\uFFFD')) return refuse('is not UTF-8 text; save the file as UTF-8');
      return text;
    } catch (error) {
      if (error instanceof PlaceholderError) return refuse(error.message);
      throw error;
    }
  }
}
