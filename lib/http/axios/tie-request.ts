import type {
  AxiosError,
  AxiosInstance,
  AxiosRequestConfig,
  AxiosResponse,
  GenericAbortSignal,
} from 'axios';
import { finished, Readable } from 'node:stream';
import type { Attempt } from '../../engine/index.js';
import type { Send } from './axios-facade.js';

/** Passes an abort on. Returns what stops that. */
function follow(
  signal: GenericAbortSignal | undefined,
  onAbort: (reason: unknown) => void,
): () => void {
  const abort = (): void => onAbort((signal as AbortSignal).reason);
  if (signal?.aborted) abort();
  else signal?.addEventListener?.('abort', abort);
  return () => signal?.removeEventListener?.('abort', abort);
}

/** Sends a request that an aborted attempt can end: at once with `interruptOnTimeout`, or else if it hangs. */
export function tieRequest(
  attempt: Attempt,
  config: AxiosRequestConfig,
  { defaults }: AxiosInstance,
  send: Send,
): Promise<AxiosResponse> {
  return new Promise((resolve, reject) => {
    const { interrupt } = attempt;
    if (interrupt?.aborted) {
      attempt.logRefusal('an HttpService request');
      throw interrupt.reason;
    }
    const controller = new AbortController();
    const fail = (reason: unknown): void => {
      reject(reason);
      controller.abort();
    };
    const untrack = (config.timeout ?? defaults.timeout) ? undefined : attempt.trackRequest(fail);
    const stops = [
      follow(config.signal ?? defaults.signal, (reason) => controller.abort(reason)),
      follow(interrupt, fail),
    ];
    const unfollow = (): void => stops.forEach((stop) => stop());
    const release = (response: AxiosResponse | undefined): void => {
      // A response interceptor may have put the data in the response's place.
      const data: unknown = response instanceof Readable ? response : response?.data;
      untrack?.();
      if (data instanceof Readable) finished(data, unfollow);
      else unfollow();
    };
    Promise.resolve(send({ ...config, signal: controller.signal })).then(
      (response) => {
        release(response);
        resolve(response);
      },
      (error: Partial<AxiosError> | undefined) => {
        release(error?.response);
        reject(error);
      },
    );
  });
}
