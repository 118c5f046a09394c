import type { Address } from './instance.js';

/** Something that knows where a service's instances are at present. */
export interface InstanceSource {
  readonly refreshInterval: number;
  /** Rejects, in bounded time, if it cannot tell. */
  lookup(): Promise<Address[]>;
  /** Gives up the lookups in flight. */
  cancel?(): void;
}
