import { Mistakes } from '../options/mistakes.js';
import { keyOf, type Property } from './property.js';

/** What a configuration's reader has to say. Nothing here may quote a secret. */
export class Findings {
  readonly mistakes = new Mistakes();
  readonly warnings = new Set<string>();
  private readonly notes = new Map<string, Set<string>>();

  refuse(property: Property, cause: string, advice?: string): undefined {
    this.mistakes.add(property.where, `${keyOf(property)} ${cause}${advice ? `; ${advice}` : ''}`);
  }

  /** What holds for several sections is said once, after all their names. */
  note(section: string, what: string): void {
    this.notes.set(what, (this.notes.get(what) ?? new Set<string>()).add(section));
  }

  allWarnings(): string[] {
    const notes = Array.from(this.notes, ([what, names]) => `${[...names].join(', ')}: ${what}`);
    return [...this.warnings, ...notes];
  }

  warnOf(property: Property, what: string): void {
    this.warnings.add(`${property.where}: ${keyOf(property)} ${what}`);
  }
}
