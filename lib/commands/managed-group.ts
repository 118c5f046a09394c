import { isDeepStrictEqual } from 'node:util';
import { Group } from '../engine/group.js';
import type { BulkheadLimits } from '../engine/settings.js';
import { merge, type FlatOptions } from '../options/flat-options.js';
import type { Mistakes } from '../options/mistakes.js';
import { resolveLimits } from '../options/resolve-options.js';
import { Claims } from './claims.js';

const GROUP_WIDE = ['bulkhead.maxConcurrent', 'bulkhead.maxQueue', 'bulkhead.adaptive'];

interface Member {
  refresh(): void;
}

function groupWide(flat: FlatOptions): FlatOptions {
  return Object.fromEntries(
    GROUP_WIDE.filter((path) => path in flat).map((path) => [path, flat[path]]),
  );
}

/** Settles a group's limits from what the module, its commands and operators say. */
export class ManagedGroup {
  readonly group: Group;
  private readonly members: Member[] = [];
  private readonly claims = new Claims();
  /** In the order in which they were made. */
  private readonly live = new Map<Member, FlatOptions>();

  constructor(
    name: string,
    private readonly defaults: FlatOptions,
    /** From the module's `groups`. */
    readonly named: FlatOptions,
  ) {
    this.group = new Group(name, this.limits());
  }

  check(claimant: string, explicit: FlatOptions, mistakes: Mistakes): void {
    const { name } = this.group;
    for (const { path, sides } of this.claims.conflictsWith(claimant, groupWide(explicit))) {
      if (path in this.named) continue;
      mistakes.add(
        `Group "${name}"`,
        `${path} conflicts: ${sides}; set it once in the module's groups, or use two groups`,
      );
    }
  }

  claim(claimant: string, explicit: FlatOptions): void {
    this.claims.add(claimant, groupWide(explicit));
    this.update();
  }

  join(member: Member): void {
    this.members.push(member);
  }

  setLive(member: Member, overrides: FlatOptions): void {
    const limits = groupWide(overrides);
    if (isDeepStrictEqual(limits, this.live.get(member) ?? {})) return;
    this.live.delete(member);
    this.live.set(member, limits);
    this.update();
  }

  private limits(): BulkheadLimits {
    return resolveLimits(
      merge([this.defaults, this.claims.values, this.named, ...this.live.values()]),
    );
  }

  private update(): void {
    const limits = this.limits();
    if (isDeepStrictEqual(limits, this.group.limits)) return;
    this.group.configure(limits);
    for (const member of this.members) member.refresh();
  }
}
