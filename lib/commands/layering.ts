import { checkCombination } from '../options/check-combination.js';
import { merge, without, type FlatOptions } from '../options/flat-options.js';
import type { DeclaredOptions } from './declared-options.js';

/** The module's `defaults` cannot know which methods write, so they never turn these on. */
const OPT_IN = ['retry', 'hedge', 'cache'];

/** The order in which a command's options outrank each other. */
export class Layering {
  readonly defaults: FlatOptions;

  constructor(
    defaults: FlatOptions,
    private readonly allowChaos: boolean,
    private readonly hasRequestScope: boolean,
  ) {
    this.defaults = without(defaults, defaults.idempotent ? [...OPT_IN, 'idempotent'] : OPT_IN);
  }

  merge(declared: DeclaredOptions, group: FlatOptions, live: FlatOptions): FlatOptions {
    const { sources, own, keyed } = declared;
    const needsOwnCache = sources.some((source) => source.needsOwnCache);
    const inherited = needsOwnCache ? without(declared.inherited, ['cache']) : declared.inherited;
    const byHttpMethod = sources.some((source) => source.isUnsafe) ? { idempotent: false } : {};
    const chaosGuard = this.allowChaos ? {} : { chaos: false };
    return merge([this.defaults, byHttpMethod, inherited, own, keyed, group, live, chaosGuard]);
  }

  check(declared: DeclaredOptions, group: FlatOptions, live: FlatOptions): string[] {
    const own = merge([declared.own, declared.keyed, live]);
    const all = this.merge(declared, group, live);
    const cachedByAnother = declared.sources.filter(
      (source) => all.cache && declared.own.cache && source.needsOwnCache && !source.own.cache,
    );
    return [
      ...checkCombination(all, own, this.hasRequestScope),
      ...cachedByAnother.map(
        ({ name }) =>
          `cache would also apply to ${name}, which writes or streams; give that method another key`,
      ),
    ];
  }
}
