import { without, type FlatOptions } from '../options/flat-options.js';
import type { Mistakes } from '../options/mistakes.js';
import { Claims } from './claims.js';

/** One method, or one `run`, that wants a command. */
export interface CommandSource {
  /** How a message names it. */
  readonly name: string;
  /** From its service and its class. */
  readonly inherited: FlatOptions;
  readonly own: FlatOptions;
  /** A POST or PATCH. */
  readonly isUnsafe: boolean;
  /** A GET or HEAD, or a GraphQL query. Only these inherit a cache. */
  readonly isKnownRead?: boolean;
  /** Its value can be read only once, so it is never cached. */
  readonly givesStream?: boolean;
  /** Its client has a `key`, so it shares the command's state, and no more options than that needs. */
  readonly keepsOwnOptions?: boolean;
}

/** All that the code and the module's options say about one command, weakest first. */
export interface DeclaredOptions {
  /** How a message names the command. */
  readonly name: string;
  readonly sources: readonly CommandSource[];
  readonly inherited: FlatOptions;
  readonly own: FlatOptions;
  /** From the module's `commands`. */
  readonly keyed: FlatOptions;
}

/** These belong to each method, so methods that share a command may differ in them. */
const PER_METHOD = ['key', 'fallback', 'defaultFallback', 'returns'];
/** These would drop or repeat a write that shares the key, so they hold only where they are written. */
export const NEVER_SHARED = ['cache', 'idempotent'] as const;
/** These shape a command's state, so they are the same for all of its methods. */
const COMMAND_WIDE =
  /^(group|circuitBreaker|rateLimit|partitionBy|critical|bulkhead\.(maxConcurrent|maxQueue|adaptive))(\.|$)/;

function commandWide(flat: FlatOptions): FlatOptions {
  return Object.fromEntries(Object.entries(flat).filter(([path]) => COMMAND_WIDE.test(path)));
}

export function declareOptions(
  key: string,
  sources: readonly CommandSource[],
  keyed: FlatOptions,
  mistakes: Mistakes,
): DeclaredOptions {
  // With no other source, the command shows what its client's methods inherit.
  const shown = sources.every((source) => source.keepsOwnOptions) ? sources[0] : undefined;
  const agreed = (tier: 'own' | 'inherited', stronger: FlatOptions): FlatOptions => {
    const claims = new Claims();
    for (const source of sources) {
      const flat = source.keepsOwnOptions
        ? commandWide(source[tier])
        : without(source[tier], PER_METHOD);
      for (const { path, sides } of claims.conflictsWith(source.name, flat)) {
        if (!(path in stronger)) mistakes.add(`Key "${key}"`, `${path} conflicts: ${sides}`);
      }
      claims.add(source.name, flat);
    }
    return claims.values;
  };
  const own = agreed('own', keyed);
  const inherited = { ...shown?.inherited, ...agreed('inherited', { ...own, ...keyed }) };
  return { name: sources.map((source) => source.name).join(', '), sources, inherited, own, keyed };
}

/** Leaves out what must not reach a write from another user of its key. */
export function withoutOptions(flat: FlatOptions, options: readonly string[]): FlatOptions {
  const isLeftOut = (path: string): boolean =>
    options.includes(path.split('.', 1)[0]!) && !(path === 'idempotent' && !flat[path]);
  return Object.fromEntries(Object.entries(flat).filter(([path]) => !isLeftOut(path)));
}

/** The options that the calls of one source follow. */
export function optionsFor(source: CommandSource, declared: DeclaredOptions): DeclaredOptions {
  if (!source.keepsOwnOptions && declared.sources.length === 1) return declared;
  const shared = (flat: FlatOptions): FlatOptions =>
    source.keepsOwnOptions ? commandWide(flat) : withoutOptions(flat, NEVER_SHARED);
  return {
    name: source.name,
    sources: [source],
    inherited: { ...source.inherited, ...shared(declared.inherited) },
    own: { ...source.own, ...shared(declared.own) },
    keyed: declared.keyed,
  };
}
