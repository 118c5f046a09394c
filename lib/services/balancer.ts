import { Instance, urlOf, type Address } from './instance.js';

/** Chooses among the instances of one service. */
export class Balancer {
  instances: readonly Instance[] = [];
  /** Where the next search begins, so that equals take turns. */
  private turn: number = 0;

  /** Instances that stay keep their record. */
  update(addresses: readonly Address[]): void {
    const known = new Map(this.instances.map((instance) => [urlOf(instance.address), instance]));
    const distinct = new Map(addresses.map((address) => [urlOf(address), address]));
    this.instances = [...distinct].map(([url, address]) => {
      const instance = known.get(url) ?? new Instance(address);
      instance.address = address;
      return instance;
    });
  }

  /** The best instance that is not in `except`. Ejected ones are used if all are ejected. */
  pick(
    now: number,
    except: readonly Instance[] | undefined,
    evenEjected: boolean = false,
  ): Instance | undefined {
    const { instances } = this;
    const takesAny = evenEjected || !instances.some((instance) => instance.isAvailable(now));
    let best: Instance | undefined;
    let bestIndex = -1;
    for (let step = 0; step < instances.length; step++) {
      const index = (this.turn + step) % instances.length;
      const instance = instances[index]!;
      if (except?.includes(instance) || !(takesAny || instance.isAvailable(now))) continue;
      if (best !== undefined && !isBetter(instance, best)) continue;
      best = instance;
      bestIndex = index;
    }
    // If resends took a turn too, a failing instance would be first in line for every call.
    if (!except?.length) this.turn = bestIndex + 1;
    return best;
  }
}

function isBetter(one: Instance, other: Instance): boolean {
  const byPriority = (one.address.priority ?? 0) - (other.address.priority ?? 0);
  return (byPriority || one.inFlight - other.inFlight) < 0;
}
