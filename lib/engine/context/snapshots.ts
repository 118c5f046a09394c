import { AsyncResource } from 'node:async_hooks';
import { currentScope, scopes, type Scope } from './scope.js';

let known: boolean | undefined;

/**
 * Whether an `AsyncResource` holds a snapshot that `enterWith` cannot change, as from Node 24 on.
 * There `scopes.run` copies the whole async context twice, and entering a snapshot copies it once.
 */
export function contextsAreSnapshots(newScope: Scope): boolean {
  if (known !== undefined) return known;
  const context = new AsyncResource('ResilienceProbe');
  context.runInAsyncScope(() => scopes.enterWith(newScope));
  return (known = context.runInAsyncScope(currentScope) !== newScope);
}
