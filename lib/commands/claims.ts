import { isDeepStrictEqual } from 'node:util';
import type { FlatOptions } from '../options/flat-options.js';

export interface Conflict {
  readonly path: string;
  /** Names both sides and their values. */
  readonly sides: string;
}

function shown(value: unknown): string {
  return typeof value === 'object' || typeof value === 'function'
    ? 'its own'
    : JSON.stringify(value);
}

/** Explicit settings that several parties make for one thing, and so must agree on. */
export class Claims {
  readonly values: Record<string, unknown> = {};
  private readonly claimants: Record<string, string> = {};

  conflictsWith(claimant: string, flat: FlatOptions): Conflict[] {
    return Object.keys(flat)
      .filter((path) => path in this.values && !isDeepStrictEqual(this.values[path], flat[path]))
      .map((path) => ({
        path,
        sides: `${this.claimants[path]} sets ${shown(this.values[path])} and ${claimant} sets ${shown(flat[path])}`,
      }));
  }

  add(claimant: string, flat: FlatOptions): void {
    for (const [path, value] of Object.entries(flat)) {
      if (path in this.values) continue;
      this.values[path] = value;
      this.claimants[path] = claimant;
    }
  }
}
