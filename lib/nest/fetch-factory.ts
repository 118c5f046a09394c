import type { Duration } from '../options/schema-parts.js';
import type { RunOptions } from './resilient-command.js';

/** The command options of a protected `fetch`. A signal goes on each request, as usual. */
export interface FetchOptions extends Omit<RunOptions<Response>, 'signal'> {
  /** A body that stalls this long fails. Default: the service's, or 30 s. */
  idleTimeout?: Duration;
}

/** Makes protected `fetch` functions. The HTTP layer, which stands above this one, provides it. */
export abstract class FetchFactory {
  abstract create(options: FetchOptions): typeof fetch;
}
