import type { Attempt } from '../../engine/index.js';
import type { Method } from '../methods/runtime-slot.js';
import { asPromise } from '../observables/as-promise.js';

function reordered(name: string): TypeError {
  return new TypeError(
    `${name} must not reorder its argument, since results go by position; sort a copy, as toSorted() does`,
  );
}

/** Refusing `sort` outright shows the mistake on the first call, whatever the order of its items. */
function listThatKeepsOrder(items: unknown[], name: string): unknown[] {
  const refuse = {
    value: (): never => {
      throw reordered(name);
    },
  };
  return Object.defineProperties([...items], { sort: refuse, reverse: refuse });
}

/** Emptying the list, or putting new values in it, leaves no doubt about the order. */
function wasShuffled(list: unknown[], items: unknown[]): boolean {
  if (list.length !== items.length || list.every((item, at) => Object.is(item, items[at])))
    return false;
  const left = new Set(list);
  return items.every((item) => left.has(item));
}

/**
 * Calls a list method, and gives one result for each item. Results go by position, so another length
 * or order would give callers each other's.
 * @param name How errors name the method.
 */
export async function callList(
  receiver: unknown,
  method: string,
  name: string,
  items: unknown[],
  attempt?: Attempt,
): Promise<unknown[]> {
  const list = listThatKeepsOrder(items, name);
  const results = await asPromise((receiver as Record<string, Method>)[method]!(list), attempt);
  if (wasShuffled(list, items)) throw reordered(name);
  if (Array.isArray(results) && results.length === items.length) return results as unknown[];
  const got = Array.isArray(results) ? `a list of ${results.length}` : 'no list';
  throw new TypeError(
    `${name} must give one result for each argument, in order, but gave ${got} for ${items.length}`,
  );
}
