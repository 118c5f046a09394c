import type { AxiosInstance, AxiosStatic } from 'axios';

/** What we use of `HttpService`. Its package is optional, so it is known by its shape. */
export interface HttpServiceLike {
  readonly axiosRef: AxiosInstance | undefined;
}

export type HttpServiceClass = new (instance?: AxiosInstance) => HttpServiceLike;

/** Whether this is the class itself, and not a subclass. */
export function isHttpServiceClass(type: unknown): type is HttpServiceClass {
  const prototype = typeof type === 'function' ? (type.prototype as object | undefined) : undefined;
  return (
    !!prototype &&
    Object.hasOwn(prototype, 'makeObservable') &&
    Object.hasOwn(prototype, 'axiosRef')
  );
}

/** The `HttpService` class that a value descends from. A mock may answer any property, so none is read. */
export function httpServiceClassOf(value: unknown): HttpServiceClass | undefined {
  if (typeof value !== 'object' || value === null) return undefined;
  const prototype = Object.getPrototypeOf(value) as object | null;
  const type: unknown =
    prototype && Object.getOwnPropertyDescriptor(prototype, 'constructor')?.value;
  return isHttpServiceClass(type) ? type : httpServiceClassOf(prototype);
}

/** Axios has a CommonJS and an ESM build. This is the one that `@nestjs/axios` has loaded. */
export function axiosOf(type: HttpServiceClass): AxiosStatic {
  return new type().axiosRef as AxiosStatic;
}

export function replaceAxios(service: HttpServiceLike, instance: AxiosInstance): void {
  Object.assign(service, { instance });
}
