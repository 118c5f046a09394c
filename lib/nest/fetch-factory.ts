import type { RunOptions } from './resilient-command.js';

/** The command options of a protected `fetch`. A signal goes on each request, as usual. */
export type FetchOptions = Omit<RunOptions<Response>, 'signal'>;

/** Makes protected `fetch` functions. The HTTP layer, which stands above this one, provides it. */
export abstract class FetchFactory {
  abstract create(options: FetchOptions): typeof fetch;
}
