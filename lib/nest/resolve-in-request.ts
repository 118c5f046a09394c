import type { Type } from '@nestjs/common';
import { ContextIdFactory, type ContextId, type ModuleRef } from '@nestjs/core';
import { scopes } from '../engine/index.js';

function contextIdOf(payload: object, moduleRef: ModuleRef): ContextId {
  const id = ContextIdFactory.getByRequest(payload);
  // A request has an id of its own only if its handler is scoped. Otherwise each call makes one.
  if (ContextIdFactory.getByRequest(payload) !== id)
    moduleRef.registerRequestByContextId(payload, id);
  return id;
}

/** A provider that is not a singleton, as the request that this code serves would get it. */
export function resolveInRequest<T>(type: Type<T>, moduleRef: ModuleRef): Promise<T> {
  const request = scopes.getStore()?.request;
  const payload = request?.isOver === false ? request.payload : undefined;
  const id = payload && request?.valueFor(ContextIdFactory, () => contextIdOf(payload, moduleRef));
  return moduleRef.resolve(type, id, { strict: false });
}
