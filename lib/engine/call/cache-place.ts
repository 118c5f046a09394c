import { identityOf, keyOf } from '../cache/cache-key.js';
import { RequestStore } from '../cache/store.js';
import type { CachePlace } from './cached-call.js';
import type { Command } from '../command.js';
import type { InboundRequest } from '../context/inbound-request.js';
import type { Operation } from './operation.js';
import { scopes } from '../context/scope.js';
import type { CacheSettings } from '../settings.js';
import type { SharedRun } from './shared-run.js';

function requestStores(
  request: InboundRequest,
  command: Command,
): Map<string, RequestStore<SharedRun>> {
  return request.valueFor(command, () => new Map());
}

function requestStore(
  request: InboundRequest,
  command: Command,
  { cacheSpace }: Operation,
  receiver: unknown,
): RequestStore<SharedRun> {
  // Two instances of one class may be set up for different tenants or hosts.
  const space = cacheSpace + (receiver === undefined ? '' : identityOf(receiver as object));
  const stores = requestStores(request, command);
  if (!stores.has(space)) stores.set(space, new RequestStore());
  return stores.get(space)!;
}

function chosenKey(chosen: unknown): string | undefined {
  if (chosen === undefined || chosen === null)
    throw new TypeError(`it returned ${chosen}, so the call was not cached`);
  return keyOf(chosen);
}

/** Where a call's value is kept. A call that has no place runs uncached. */
export function findCachePlace(
  command: Command,
  settings: CacheSettings,
  operation: Operation,
  receiver: unknown,
  args: unknown[],
): CachePlace | undefined {
  const scope = scopes.getStore();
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
      ? command.cache.storeFor<SharedRun>(operation.cacheSpace, settings)
      : requestStore(request!, command, operation, receiver);
  // A call that joined the run around it would be waiting for itself.
  return store.runs.get(key)?.encloses(scope) ? undefined : { store, key };
}

/** Removes the entry that `keyBy` named, app-wide and from the current request. */
export function evict(command: Command, chosen: unknown): void {
  const key = keyOf(chosen);
  const request = scopes.getStore()?.request;
  if (key === undefined) return;
  command.cache.evict(key);
  if (request === undefined) return;
  for (const store of requestStores(request, command).values()) {
    store.evict(key);
    // Without `keyBy`, a call with one argument is named by that argument.
    store.evict(keyOf([chosen]) ?? key);
  }
}
