import { isDeepStrictEqual } from 'node:util';
import { Group, type BulkheadLimits } from '../engine/index.js';
import { merge, type FlatOptions } from '../options/flat-options.js';
import type { Mistakes } from '../options/mistakes.js';
import { resolveLimits } from '../options/resolve-options.js';
import { Claims } from './claims.js';
import { optionsOf, type Patch } from './overrides.js';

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
  private readonly live = new Map<Member, readonly Patch[]>();
  private changesMade: number = 0;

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

  /** Without a fleet, this ranks a change among those made to any of the group's commands. */
  nextChange(): number {
    return ++this.changesMade;
  }

  setLive(member: Member, patches: readonly Patch[]): void {
    this.live.set(member, patches);
    this.update();
  }

  /** The limits, if these were the operators' only changes. */
  limitsWith(live: FlatOptions): BulkheadLimits {
    return resolveLimits(merge([this.defaults, this.claims.values, this.named, live]));
  }

  private limits(): BulkheadLimits {
    const live = [...this.live.values()].flat().toSorted((a, b) => a.at - b.at);
    return this.limitsWith(optionsOf(live));
  }

  private update(): void {
    const limits = this.limits();
    if (isDeepStrictEqual(limits, this.group.limits)) return;
    this.group.configure(limits);
    for (const member of this.members) member.refresh();
  }
}
