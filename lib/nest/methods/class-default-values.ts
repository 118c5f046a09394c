import { isObservable, tap } from 'rxjs';
import { isThenable, scopes, type InboundRequest } from '../../engine/index.js';

/** Kept for each request, since a constant may be one request's default and another's real reply. */
function valuesIn(request: InboundRequest): WeakSet<object> {
  return request.valueFor(valuesIn, () => new WeakSet());
}

/** Remembers what a class default gives. Only an object can be told from an equal reply. */
export function noteClassDefault(result: unknown): unknown {
  const request = scopes.getStore()?.request;
  if (request === undefined) return result;
  const note = (value: unknown): unknown => {
    if (typeof value === 'object' && value !== null) valuesIn(request).add(value);
    return value;
  };
  if (isObservable(result)) return result.pipe(tap(note));
  return isThenable(result) ? result.then(note) : note(result);
}

/** Whether a class default gave this very object while the request was served. */
export function isClassDefaultValue(value: unknown, request: InboundRequest | undefined): boolean {
  return request !== undefined && valuesIn(request).has(value as object);
}
