import type { Instance } from './instance.js';
import type { Latencies } from './latencies.js';

/** A pick compares this many instances, so its cost does not grow with the service. */
const COMPARED = 8;

/** Instances that a pick considers together. */
interface Tier {
  readonly instances: readonly Instance[];
  readonly standing: Standing;
  /** All of them if their weights differ, since a share is worked out among those compared. */
  readonly compared: number;
  /** Where the next search begins, so that equals take turns. */
  turn: number;
}

type Standing = ReturnType<Instance['standing']>;

interface Candidate {
  readonly instance: Instance;
  readonly share: number;
  readonly tier: Tier;
  readonly index: number;
}

function tierOf(instances: readonly Instance[], standing: Standing): Tier {
  const even = instances.every(({ weight }) => weight === instances[0]!.weight);
  return { instances, standing, compared: even ? COMPARED : Infinity, turn: 0 };
}

/** Chooses the instance for a request: the least loaded, within each one's share. */
export class Picker {
  /** In order of preference: each SRV priority, then the draining, then the ejected. */
  private tiers: Tier[] = [];

  update(instances: readonly Instance[]): void {
    const priorities = [...new Set(instances.map(({ priority }) => priority))];
    const inService = priorities
      .toSorted((a, b) => a - b)
      .map((wanted) => instances.filter(({ priority }) => priority === wanted))
      .map((equals) => tierOf(equals, 'in service'));
    const tiers = [...inService, tierOf(instances, 'draining'), tierOf(instances, 'ejected')];
    this.tiers = tiers.map((tier, index) => ({ ...tier, turn: this.tiers[index]?.turn ?? 0 }));
  }

  /** The best instance that is not in `except`. */
  pick(
    now: number,
    latencies: Latencies,
    except: ReadonlySet<Instance> | undefined,
  ): Instance | undefined {
    const candidates = this.candidates(now, except);
    let total = 0;
    let largest = 0;
    for (const { share } of candidates) {
      total += share;
      largest = Math.max(largest, share);
    }

    let best: Candidate | undefined;
    let lowest = Infinity;
    for (const candidate of candidates) {
      const { instance, share } = candidate;
      // With credit it competes as an equal. Without, it wins only if the others are far busier.
      const handicap = instance.credit > 0 ? 1 : largest / share;
      const cost = (instance.load(now) + 1) * handicap * latencies.slownessOf(instance, now);
      instance.credit = Math.min(instance.credit + share / total, 1);
      if (cost >= lowest) continue;
      best = candidate;
      lowest = cost;
    }
    if (best === undefined) return undefined;
    best.instance.credit = Math.max(best.instance.credit - 1, -1);
    // If resends took a turn too, a failing instance would be first in line for every call.
    if (!except?.size) best.tier.turn = best.index + 1;
    return best.instance;
  }

  /** Each tier is drawn on only if those before it offer nothing but instances that keep failing. */
  private candidates(now: number, except: ReadonlySet<Instance> | undefined): Candidate[] {
    const candidates: Candidate[] = [];
    for (const tier of this.tiers) {
      const { instances, standing, turn } = tier;
      const enough = candidates.length + tier.compared;
      let anySound = false;
      for (let step = 0; step < instances.length; step++) {
        const index = (turn + step) % instances.length;
        const instance = instances[index]!;
        if (instance.standing(now) !== standing || except?.has(instance)) continue;
        if (candidates.length >= enough && instance.keepsFailing) continue;
        anySound ||= !instance.keepsFailing;
        const count = candidates.push({ instance, share: instance.share(now), tier, index });
        if (count >= enough && anySound) break;
      }
      if (anySound) break;
    }
    return candidates;
  }
}
