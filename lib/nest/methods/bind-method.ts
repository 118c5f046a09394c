import { catchError, isObservable, throwError } from 'rxjs';
import type { ManagedCommand } from '../../commands/managed-command.js';
import { ownPlanOf } from '../../commands/own-plan.js';
import { Operation, withoutCredentials } from '../../engine/index.js';
import type { ReturnKind } from '../../options/command-options.js';
import type { FlatOptions } from '../../options/flat-options.js';
import { invokeBody } from './invoke-body.js';
import { FailedWrite } from './failed-write.js';
import type { Link } from './fallback-chains.js';
import { ProtectedMethod } from './protected-method.js';
import type { Binding } from './runtime-slot.js';

export function bindMethod(
  { description, choice }: Link,
  managed: ManagedCommand,
  defaults: FlatOptions,
  servesWrite: boolean,
): Binding {
  const { method, source, adaptation, declaredKind, traits } = description;
  const operation = new Operation({
    invoke: adaptation?.invoke ?? invokeBody(description, managed.command),
    fallback: choice?.fallback,
    fallbackAsError:
      servesWrite && choice?.isClassDefault ? (value) => new FailedWrite(value) : undefined,
    cacheSpace: `${source.name} ${method.id}`,
    ownPlan: ownPlanOf(source, managed),
    needsScope: adaptation?.needsScope,
    isWrite: adaptation !== undefined && traits.isUnsafe,
    isBatched: traits.isBatched,
  });
  // A setting for many methods cannot know better than one method's own declaration.
  const returns =
    managed.declared.keyed.returns ??
    source.own.returns ??
    declaredKind ??
    source.inherited.returns ??
    defaults.returns;
  const call = new ProtectedMethod(
    managed.command,
    operation,
    (returns as ReturnKind | undefined) ?? adaptation?.returns,
  );
  return adaptation?.around(method.body, call) ?? call;
}

/** Does the interceptor's part for a route, in an app that has turned the interceptor off. */
export function hidingCredentials(binding: Binding): Binding {
  return {
    call(receiver, args) {
      const result = binding.call(receiver, args);
      if (isObservable(result))
        return result.pipe(
          catchError((error: unknown) => throwError(() => withoutCredentials(error))),
        );
      return (result as Promise<unknown>).catch((error: unknown) =>
        Promise.reject(withoutCredentials(error)),
      );
    },
  };
}
