import type { Observable } from 'rxjs';
import type { CallContext } from '../engine/index.js';
import type { PolicyOptions } from '../options/command-options.js';

export type Answer<T> = T | PromiseLike<T> | Observable<T>;

export interface RunOptions<T> extends PolicyOptions {
  /** Names the command. Its first run fixes its settings. */
  key: string;
  /** Commands of one group share one bulkhead. Default: the key. */
  group?: string;
  /** Answers when the work fails, times out or is refused. Default: none. */
  fallback?: ((error: Error) => Answer<T>) | false;
  /** Aborting it rejects the call with its reason, and runs no fallback. Default: none. */
  signal?: AbortSignal;
}

/** Protected work as an object, for `ResilienceService.execute` and `observe`. */
export abstract class ResilientCommand<T> {
  /** The `key` defaults to the class's name. */
  abstract readonly options: Partial<RunOptions<T>>;

  abstract run(call: CallContext): Answer<T>;

  /** Answers when `run` fails, times out or is refused. */
  fallback?(error: Error): Answer<T>;
}
