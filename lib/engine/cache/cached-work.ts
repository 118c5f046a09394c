import type { Call } from '../call/call.js';
import { SharedWork } from '../call/shared-work.js';
import type { Command } from '../command.js';
import type { InboundRequest } from '../context/inbound-request.js';
import { currentScope } from '../context/scope.js';
import { Outcome } from '../counters.js';
import type { CacheSettings } from '../settings.js';
import { identityOf, keyOf } from './cache-key.js';
import { isReadOnce } from './read-once.js';
import { RequestStore, type Store } from './store.js';

/** Where a call's value is kept. */
export interface CachePlace {
  readonly store: Store;
  readonly key: string;
}

function requestStores(request: InboundRequest, command: Command): Map<string, RequestStore> {
  return request.valueFor(command, () => new Map());
}

function requestStore(request: InboundRequest, { command, operation, receiver }: Call): Store {
  // Two instances of one class may be set up for different tenants or hosts.
  const space =
    operation.cacheSpace + (receiver === undefined ? '' : identityOf(receiver as object));
  const stores = requestStores(request, command);
  if (!stores.has(space)) stores.set(space, new RequestStore());
  return stores.get(space)!;
}

function chosenKey(chosen: unknown): string | undefined {
  if (chosen === undefined || chosen === null)
    throw new TypeError(`it returned ${chosen}, so the call was not cached`);
  return keyOf(chosen);
}

/** A call that has no place runs uncached. */
export function findCachePlace(call: Call, settings: CacheSettings): CachePlace | undefined {
  const { command, operation, args, scope } = call;
  const request = scope?.request;
  if (settings.scope === 'request' && request === undefined) return undefined;
  const keyBy = operation.overrides?.keyBy ?? settings.keyBy;
  const key = command.ask(
    'cache.keyBy',
    () => (keyBy ? chosenKey(keyBy(...args)) : keyOf(args)),
    undefined,
  );
  if (key === undefined) return undefined;
  const store =
    settings.scope === 'app'
      ? command.cache.storeFor(operation.cacheSpace, settings)
      : requestStore(request!, call);
  return store.loading.get(key)?.encloses(scope) ? undefined : { store, key };
}

/** Answers the call from the cache, or has it wait for the work that loads its value. */
export function joinCachedWork(call: Call, { store, key }: CachePlace): void {
  const entry = store.fresh(key);
  if (entry !== undefined) return call.onResult(Outcome.cacheHit, entry.value, call.startedAt, NaN);
  const loading = store.loading.get(key);
  if (loading?.ended === false) return loading.join(call);

  const onEnd = (outcome: Outcome, result: unknown, degraded: boolean): void => {
    // The key was evicted meanwhile, so the result may be out of date.
    if (store.loading.get(key) !== work) return;
    store.loading.delete(key);
    if (outcome === Outcome.success && !degraded && !isReadOnce(result)) store.set(key, result);
    // After a 404 or a 403, the old value must not come back during the next outage.
    if (outcome === Outcome.ignored) store.delete(key);
  };
  const work = new SharedWork(call.scope?.request, store instanceof RequestStore, onEnd);
  store.loading.set(key, work);
  work.join(call);
  work.start(call, call.args);
}

/** Removes the entry that `keyBy` named, app-wide and from the current request. */
export function evict(command: Command, chosen: unknown): void {
  const key = keyOf(chosen);
  const request = currentScope()?.request;
  if (key === undefined) return;
  command.cache.evict(key);
  if (request === undefined) return;
  for (const store of requestStores(request, command).values()) {
    store.evict(key);
    // Without `keyBy`, a call with one argument is named by that argument.
    store.evict(keyOf([chosen]) ?? key);
  }
}
