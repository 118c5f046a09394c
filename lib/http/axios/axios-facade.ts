import type { AxiosInstance, AxiosRequestConfig, AxiosResponse } from 'axios';

export type Send = (config: AxiosRequestConfig) => Promise<AxiosResponse>;
/** Stands between the caller and axios. `send` takes the config to use in place of the caller's. */
export type Around = (config: AxiosRequestConfig | undefined, send: Send) => Promise<AxiosResponse>;

type RequestMethod = (...args: unknown[]) => Promise<AxiosResponse>;

const WITHOUT_DATA = ['get', 'delete', 'head', 'options'];
const WITH_DATA = ['post', 'put', 'patch', 'query', 'postForm', 'putForm', 'patchForm'];

/**
 * An axios instance that shares the original's defaults and interceptors, and leaves it untouched:
 * the original may be the process-wide one, or serve several applications.
 */
export function facadeOf(original: AxiosInstance, around: Around): AxiosInstance {
  const methods = original as unknown as Record<string, RequestMethod | undefined>;
  const wrap =
    (name: string, configIndexOf: (args: unknown[]) => number): RequestMethod =>
    (...args) => {
      const index = configIndexOf(args);
      return around(args[index] as AxiosRequestConfig | undefined, (config) => {
        if (config !== undefined) args[index] = config;
        return methods[name]!(...args);
      });
    };
  const afterAnyUrl = (args: unknown[]): number => (typeof args[0] === 'string' ? 1 : 0);

  const wrapped = [
    ['request', wrap('request', afterAnyUrl)] as const,
    ...WITHOUT_DATA.map((name) => [name, wrap(name, () => 1)] as const),
    ...WITH_DATA.map((name) => [name, wrap(name, () => 2)] as const),
  ].filter(([name]) => methods[name] !== undefined);
  const facade = Object.assign(wrap('request', afterAnyUrl), Object.fromEntries(wrapped));
  return Object.setPrototypeOf(facade, original) as AxiosInstance;
}
