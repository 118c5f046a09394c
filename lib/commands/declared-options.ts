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
  /** A write, an event handler or an event stream: it inherits no cache. */
  readonly needsOwnCache: boolean;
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

export function declareOptions(
  key: string,
  sources: readonly CommandSource[],
  keyed: FlatOptions,
  mistakes: Mistakes,
): DeclaredOptions {
  const agreed = (tier: 'own' | 'inherited', stronger: FlatOptions): FlatOptions => {
    const claims = new Claims();
    for (const source of sources) {
      const flat = without(source[tier], PER_METHOD);
      for (const { path, sides } of claims.conflictsWith(source.name, flat)) {
        if (!(path in stronger)) mistakes.add(`Key "${key}"`, `${path} conflicts: ${sides}`);
      }
      claims.add(source.name, flat);
    }
    return claims.values;
  };
  const own = agreed('own', keyed);
  const name = sources.map((source) => source.name).join(', ');
  return { name, sources, inherited: agreed('inherited', { ...own, ...keyed }), own, keyed };
}
