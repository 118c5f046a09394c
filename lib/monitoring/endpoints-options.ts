import type { CanActivate, ModuleMetadata, Type } from '@nestjs/common';

export interface EndpointOptions {
  /** Default: the endpoint's usual path. */
  path?: string;
  /** Put on each of the endpoint's route handlers, such as your own `Public()`. Default: none. */
  decorators?: MethodDecorator[];
}

/** `true` mounts an endpoint at its usual path, and a string at that path. */
export type EndpointOption = boolean | string | EndpointOptions;

/** Ordinary Nest routes, under the app's global prefix and global guards. */
export interface EndpointsOptions {
  /** Terminus with the circuits' indicator, at `/health`. Default: off. */
  health?: EndpointOption;
  /** Prometheus metrics, at `/metrics`. Default: off. */
  metrics?: EndpointOption;
  /** Hystrix's event stream at `/hystrix.stream`, with `turbine.stream` beside it. Default: off. */
  stream?: EndpointOption;
  /** The live page, at `/resilience`. Default: off. */
  dashboard?: EndpointOption;
  /** Force, reset and configure, at `admin` under the dashboard's path. Needs `guards`. Default: off. */
  admin?: EndpointOption;
  /** Protect every endpoint but `health`. Default: none. */
  guards?: (CanActivate | Type<CanActivate>)[];
  /** Modules that export what the guards inject. Default: none. */
  imports?: ModuleMetadata['imports'];
}
