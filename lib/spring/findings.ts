import { Mistakes } from '../options/mistakes.js';
import { keyOf, type Property } from './property.js';

/** What a configuration's reader has to say. Nothing here may quote a secret. */
export class Findings {
  readonly mistakes = new Mistakes();
  readonly warnings = new Set<string>();

  refuse(property: Property, cause: string): undefined {
    this.mistakes.add(property.where, `${keyOf(property)} ${cause}`);
  }

  warnOf(property: Property, what: string): void {
    this.warnings.add(`${property.where}: ${keyOf(property)} ${what}`);
  }
}
