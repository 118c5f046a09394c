import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Ledger, type Entry } from '../../lib/redis/ledger.js';

const small = fc.integer({ min: 1, max: 9 });
const action = fc.oneof(
  fc.record({ kind: fc.constant('force'), state: fc.constantFrom('open', 'closed', undefined) }),
  fc.record({
    kind: fc.constant('configure'),
    options: fc.record({ timeout: small, maxConcurrentFallbacks: small }, { requiredKeys: [] }),
  }),
  fc.record({
    kind: fc.constant('undo'),
    paths: fc.subarray(['timeout', 'maxConcurrentFallbacks']),
  }),
  fc.constant({ kind: 'clear' }),
);
const history = fc
  .array(fc.tuple(action, fc.option(small, { nil: undefined })), { maxLength: 12 })
  .map((steps) =>
    steps.map(([done, end], at) => {
      const until = done.kind === 'clear' || done.kind === 'undo' ? undefined : end;
      return { v: 1, id: `${at}`, key: 'k', by: '', at, until, ...done } as Entry;
    }),
  );

/** What the changes mean when each is simply played in turn. */
function effectAt(now: number, entries: readonly Entry[]) {
  let effect: Record<string, unknown> = {};
  for (const entry of entries) {
    const isLive = (entry.until ?? Infinity) > now;
    if (entry.kind === 'clear') effect = {};
    if (entry.kind === 'force') effect.forced = isLive ? entry.state : undefined;
    if (entry.kind === 'configure' && isLive) Object.assign(effect, entry.options);
    if (entry.kind === 'undo') for (const path of entry.paths) delete effect[path];
  }
  return effect;
}

it('means the same as the whole history, in whatever order and however often it is heard', () => {
  const heard = history.chain((entries) => {
    const twice = [...entries, ...entries];
    return fc.tuple(fc.constant(entries), fc.shuffledSubarray(twice, { minLength: twice.length }));
  });
  fc.assert(
    fc.property(heard, ([entries, shuffled]) => {
      const ledger = new Ledger();
      for (const entry of shuffled) ledger.add(entry, 0);
      for (let now = 0; now <= 10; now++) {
        ledger.dropEnded(now);
        expect(effectAt(now, ledger.of('k'))).toEqual(effectAt(now, entries));
      }
      // One clear, one force and one change and one undo for each of the two options.
      expect(ledger.all().length).toBeLessThanOrEqual(6);
    }),
    { seed: 6, numRuns: 500 },
  );
});

it('keeps the same changes as release 0.1, which cannot read an undo', () => {
  const isReadable = ({ kind }: Entry) => kind !== 'undo';
  const kept = (entries: readonly Entry[]) => {
    const ledger = new Ledger();
    for (const entry of entries) ledger.add(entry, 0);
    return ledger.all().filter(isReadable);
  };
  fc.assert(
    fc.property(history, (entries) => {
      expect(kept(entries)).toEqual(kept(entries.filter(isReadable)));
    }),
    { seed: 6, numRuns: 500 },
  );
});
