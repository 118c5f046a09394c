import * as v from 'valibot';
import { ResilienceConfigError } from '../errors.js';

/** Collects what is wrong with the settings, so that one error can list it all. */
export class Mistakes {
  private readonly found = new Set<string>();

  get count(): number {
    return this.found.size;
  }

  add(where: string, what: string): void {
    this.found.add(`${where}: ${what}`);
  }

  /** Gives the parsed value, or `undefined` after noting each mistake in it. */
  parse<T>(where: string, schema: v.GenericSchema<unknown, T>, input: unknown): T | undefined {
    const result = v.safeParse(schema, input);
    for (const issue of result.issues ?? []) {
      const path = v.getDotPath(issue);
      this.add(where, path === null ? issue.message : `${path} ${issue.message}`);
    }
    return result.success ? result.output : undefined;
  }

  copy(): Mistakes {
    const copy = new Mistakes();
    for (const line of this.found) copy.found.add(line);
    return copy;
  }

  throwIfAny(): void {
    if (this.found.size > 0) throw new ResilienceConfigError([...this.found]);
  }
}

/** For settings that arrive after the boot. */
export function parseOrThrow<T>(
  where: string,
  schema: v.GenericSchema<unknown, T>,
  input: unknown,
): T {
  const mistakes = new Mistakes();
  const value = mistakes.parse(where, schema, input);
  mistakes.throwIfAny();
  return value as T;
}
