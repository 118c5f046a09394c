import { compare, runProgram } from '../harness.js';
import type { Trial } from './program.js';

const PROGRAM = new URL('program.js', import.meta.url);

/** Calls per second for each contender, each in its own process. */
export function measure<Name extends Trial['contender']>(
  names: Name[],
  trial: Omit<Trial, 'contender'>,
) {
  const trials = names.map((contender) => [
    contender,
    () => runProgram<number>(PROGRAM, { ...trial, contender }),
  ]);
  return compare(Object.fromEntries(trials) as Record<Name, () => Promise<number>>);
}
