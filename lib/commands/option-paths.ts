// Options by dotted path, as operators name them. The dashboard's page bundles this file.
import type { FlatOptions } from '../options/flat-options.js';

function isWithin(path: string, section: string): boolean {
  return path.startsWith(`${section}.`);
}

/** `retry.attempts` and 2 give `{ retry: { attempts: 2 } }`. */
export function nested(path: string, value: unknown): unknown {
  return path.split('.').reduceRight((inner, name) => ({ [name]: inner }), value);
}

/** Leaves out the sections that are on and have options of their own here. */
export function leaves(flat: FlatOptions): FlatOptions {
  const paths = Object.keys(flat);
  return Object.fromEntries(
    Object.entries(flat).filter(
      ([path, value]) => value !== true || !paths.some((other) => isWithin(other, path)),
    ),
  );
}

/** The path itself, or the section around it that is off. */
export function decidingPath(flat: FlatOptions, path: string): string {
  return Object.keys(flat).find((other) => isWithin(path, other) && flat[other] === false) ?? path;
}

/** An option, those within it, and the sections that were turned on only to hold it. */
export function pathsToUndo(live: FlatOptions, path: string): string[] {
  const isUndone = (other: string): boolean => other === path || isWithin(other, path);
  const kept = Object.keys(leaves(live)).filter((other) => !isUndone(other));
  return Object.keys(live).filter(
    (other) => !kept.some((each) => each === other || isWithin(each, other)),
  );
}
