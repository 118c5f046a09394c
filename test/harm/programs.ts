import fc from 'fast-check';

/** A piece of an ordinary async program. What it sends never depends on how long anything takes. */
export type Program =
  | { do: 'send'; takes: number; fails: boolean }
  | { do: 'sleep'; takes: number }
  | { do: 'throw' }
  /** Calls that end without I/O, in a loop that only a turn of the event loop can end. */
  | { do: 'spin' }
  | { do: 'share'; by: 'promise' | 'cache'; key: number }
  | { do: 'batch' }
  | { do: 'then' | 'all' | 'catch' | 'finally'; first: Program; second: Program }
  | { do: 'loop' | 'unawaited' | 'call' | 'stream' | 'retry'; body: Program }
  | { do: 'fallback'; timeout: number; body: Program };

const takes = fc.integer({ min: 0, max: 120 });
const step = <const Name extends string, Fields extends Record<string, fc.Arbitrary<unknown>>>(
  names: Name[],
  fields: Fields,
) => fc.record({ do: fc.constantFrom(...names), ...fields }) as unknown as fc.Arbitrary<Program>;

/** @param shares Whether it may use work that other callers share. */
function program(depth: number, shares: boolean): fc.Arbitrary<Program> {
  const send = step(['send'], { takes, fails: fc.constantFrom(false, false, false, true) });
  const leaves = [send, send, send, step(['sleep'], { takes }), step(['throw', 'spin'], {})];
  if (shares)
    leaves.push(
      step(['batch'], {}),
      step(['share'], { by: fc.constantFrom('promise', 'cache'), key: fc.nat(1) }),
    );
  if (depth === 0) return fc.oneof(...leaves);
  const body = program(depth - 1, shares);
  return fc.oneof(
    { weight: 1, arbitrary: fc.oneof(...leaves) },
    {
      weight: 6,
      arbitrary: step(['then', 'all', 'catch', 'finally'], { first: body, second: body }),
    },
    { weight: 3, arbitrary: step(['loop', 'unawaited', 'call', 'stream'], { body }) },
    {
      weight: 2,
      arbitrary: step(['fallback'], { timeout: fc.integer({ min: 20, max: 300 }), body }),
    },
    { weight: 1, arbitrary: step(['retry'], { body: program(depth - 1, false) }) },
  );
}

export const programs = program(4, true);

/** The paths that the program sends with no protection around it, and whether it throws. */
export function expected(program: Program, at: string): { sent: string[]; throws: boolean } {
  switch (program.do) {
    case 'send':
      return { sent: [at], throws: program.fails };
    case 'batch':
      return { sent: [at], throws: false };
    case 'sleep':
    case 'spin':
    case 'share':
    case 'throw':
      return { sent: [], throws: program.do === 'throw' };
    case 'loop':
      return expected({ do: 'then', first: program.body, second: program.body }, at);
    case 'call':
    case 'stream':
    case 'retry':
      return expected(program.body, at);
    case 'unawaited':
    case 'fallback':
      return { sent: expected(program.body, at).sent, throws: false };
    default: {
      const first = expected(program.first, `${at}a`);
      if (program.do === 'then' ? first.throws : program.do === 'catch' && !first.throws)
        return first;
      const second = expected(program.second, `${at}b`);
      const throws = second.throws || (first.throws && program.do !== 'catch');
      return { sent: [...first.sent, ...second.sent], throws };
    }
  }
}
