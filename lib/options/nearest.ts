import { closest } from 'fastest-levenshtein';

/** The ending of a message about an unknown name. */
export function suggest(name: string, known: readonly string[]): string {
  return known.length === 0 ? '' : `; did you mean "${closest(name, known)}"?`;
}
