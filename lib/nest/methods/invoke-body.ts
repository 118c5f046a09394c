import { isObservable, of } from 'rxjs';
import type { Command, Invoke } from '../../engine/index.js';
import { asPromise } from '../observables/as-promise.js';
import type { MethodDescription } from './describe-method.js';

/** Runs a method's body, and looks out for a Promise of an Observable, whose real work comes later. */
export function invokeBody(
  { method, source, traits }: MethodDescription,
  command: Command,
): Invoke {
  const { body } = method;
  if (traits.isRoute && !traits.isEventStream) {
    // Nest would wait for its last value, so that wait belongs in the call.
    return (receiver, args, attempt) => {
      const result = body.apply(receiver, args);
      if (!(result instanceof Promise)) return result;
      return result.then((value) =>
        isObservable(value)
          ? (asPromise(value, attempt) as Promise<unknown>).then((last) => of(last))
          : value,
      );
    };
  }

  let checked = traits.isEventStream;
  const check = (value: unknown): void => {
    checked = true;
    if (!isObservable(value)) return;
    command.warnOnce(
      source.name,
      () =>
        `${source.name} resolves to an Observable, which runs unprotected; return the Observable itself, or await its value`,
    );
  };
  return (receiver, args) => {
    const result = body.apply(receiver, args);
    if (!checked && result instanceof Promise) result.then(check, () => {});
    return result;
  };
}
