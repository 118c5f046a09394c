import { checkCombination } from '../options/check-combination.js';
import { merge, without, type FlatOptions } from '../options/flat-options.js';
import { optionsFor, type CommandSource, type DeclaredOptions } from './declared-options.js';

/** The module's `defaults` cannot know which methods write, so they never turn these on. */
const OPT_IN = ['retry', 'hedge', 'cache'];

/** The sources that follow these options. The others have options of their own. */
function followersOf({ sources }: DeclaredOptions): readonly CommandSource[] {
  const sharing = sources.filter((source) => !source.keepsOwnOptions);
  return sharing.length > 0 ? sharing : sources;
}

/** What was said of these very methods. What is said of a client's key reaches its writes too. */
function askedFor(declared: DeclaredOptions, live: FlatOptions): FlatOptions {
  return followersOf(declared).some((source) => source.keepsOwnOptions)
    ? declared.own
    : merge([declared.own, declared.keyed, live]);
}

/** A cache that was not asked for would drop the second call of any method that is not a read. */
function mayCache(declared: DeclaredOptions, live: FlatOptions): boolean {
  const isAsked = 'cache' in askedFor(declared, live);
  return followersOf(declared).every(
    (source) => !source.givesStream && (isAsked || source.isKnownRead),
  );
}

/** Whether a method goes without the cache that it inherits, though nobody has said so. */
export function skipsInheritedCache(source: CommandSource, declared: DeclaredOptions): boolean {
  const options = optionsFor(source, declared);
  const isWanted = merge([options.inherited, options.own, options.keyed]).cache === true;
  return isWanted && !source.givesStream && !mayCache(options, {});
}

/** The order in which a command's options outrank each other. */
export class Layering {
  readonly defaults: FlatOptions;

  constructor(
    defaults: FlatOptions,
    private readonly allowChaos: boolean,
    private readonly hasRequestScope: boolean,
    /** `commands` was written for another library, so a write skips its `retry` and boots. */
    private readonly keyedIsImported: boolean,
  ) {
    this.defaults = without(defaults, defaults.idempotent ? [...OPT_IN, 'idempotent'] : OPT_IN);
  }

  merge(declared: DeclaredOptions, group: FlatOptions, live: FlatOptions): FlatOptions {
    const { inherited, own, keyed } = declared;
    const isUnsafe = followersOf(declared).some((source) => source.isUnsafe);
    const byHttpMethod = isUnsafe ? { idempotent: false } : {};
    const guards = {
      ...(!this.allowChaos && { chaos: false }),
      ...(!mayCache(declared, live) && { cache: false }),
    };
    return merge([this.defaults, byHttpMethod, inherited, own, keyed, group, live, guards]);
  }

  /** What is wrong with the options that any of the command's methods would follow. */
  check(declared: DeclaredOptions, group: FlatOptions, live: FlatOptions): string[] {
    const followed = new Set(declared.sources.map((source) => optionsFor(source, declared)));
    return [...followed].flatMap((options) =>
      this.checkOne(options, group, live).map((what) =>
        options.name === declared.name ? what : `${what} (for ${options.name})`,
      ),
    );
  }

  private checkOne(declared: DeclaredOptions, group: FlatOptions, live: FlatOptions): string[] {
    const all = this.merge(declared, group, live);
    const asked = askedFor(this.keyedIsImported ? { ...declared, keyed: {} } : declared, live);
    return checkCombination(all, asked, this.hasRequestScope);
  }
}
