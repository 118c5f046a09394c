import { logger } from '../logger.js';
import { MethodRuntime, type DecoratedMethod, type Method } from './runtime-slot.js';

export function methodOf(
  decorator: string,
  name: string | symbol,
  descriptor: PropertyDescriptor | undefined,
): Method {
  if (typeof descriptor?.value === 'function' && typeof name === 'string')
    return descriptor.value as Method;
  throw new TypeError(`${decorator} goes on a named method, and ${String(name)} is not one`);
}

/**
 * A stand-in for the method that hands each call to the instance's application. Where there is
 * none, it runs `unbound`, after one warning that ends in `consequence`.
 */
export function standInFor(
  method: DecoratedMethod,
  consequence: string,
  unbound: Method = method.body,
): Method {
  const { prototype, name, body } = method;
  let warned = false;

  function standIn(this: unknown, ...args: unknown[]): unknown {
    const runtime = MethodRuntime.of(this) ?? MethodRuntime.claiming(this);
    const binding = runtime?.bindingFor(method, this as object);
    if (binding !== undefined) return binding.call(this as object, args);
    if (!warned) {
      warned = true;
      const owner =
        typeof prototype === 'function' ? prototype.name : (this ?? prototype).constructor.name;
      logger.warn(
        `${owner}.${name} ${consequence}: Nest did not create this instance, it is still in its constructor, or the app does not import ResilienceModule`,
      );
    }
    return unbound.apply(this, args);
  }

  // Decorators that ran earlier left their marks on the original function.
  for (const key of Reflect.getOwnMetadataKeys(body))
    Reflect.defineMetadata(key, Reflect.getOwnMetadata(key, body), standIn);
  Object.defineProperties(standIn, { name: { value: body.name }, length: { value: body.length } });
  MethodRuntime.requestFor(prototype);
  return Object.assign(standIn, body);
}
