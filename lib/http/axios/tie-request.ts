import type { AxiosRequestConfig, AxiosResponse, GenericAbortSignal } from 'axios';
import { finished, Readable } from 'node:stream';
import type { Interruption } from '../../engine/index.js';

/** Passes the caller's own abort on. Returns what stops that. */
function follow(signal: GenericAbortSignal | undefined, controller: AbortController): () => void {
  const abort = (): void => controller.abort((signal as AbortSignal).reason);
  if (signal?.aborted) abort();
  else signal?.addEventListener?.('abort', abort);
  return () => signal?.removeEventListener?.('abort', abort);
}

const openStreams = new WeakMap<Interruption, Map<Readable, AbortController>>();

/** A streamed reply is still in flight after its promise has resolved. */
function tieStream(
  stream: Readable,
  interruption: Interruption,
  controller: AbortController,
): void {
  const known = openStreams.get(interruption);
  const streams = (known ?? new Map<Readable, AbortController>()).set(stream, controller);
  finished(stream, () => streams.delete(stream));
  if (known !== undefined) return;
  openStreams.set(interruption, streams);
  interruption.onAbort(() => {
    for (const [open, its] of streams) {
      // Nobody hears the error of a stream that nobody reads.
      if (open.readableFlowing !== null && !open.destroyed) interruption.deliver();
      its.abort();
    }
  });
}

/** Sends a request that fails, with the attempt's reason, when the attempt is aborted. */
export function tieRequest(
  interruption: Interruption,
  config: AxiosRequestConfig,
  ownSignal: GenericAbortSignal | undefined,
  send: (config: AxiosRequestConfig) => Promise<AxiosResponse>,
): Promise<AxiosResponse> {
  return new Promise((resolve, reject) => {
    const controller = new AbortController();
    const untie = interruption.tie((reason) => {
      reject(reason);
      controller.abort();
    });
    const unfollow = follow(ownSignal, controller);
    const release = (response: AxiosResponse | undefined): void => {
      // A response interceptor may have put the data in the response's place.
      const data: unknown = response instanceof Readable ? response : response?.data;
      untie();
      if (!(data instanceof Readable)) return unfollow();
      finished(data, unfollow);
      tieStream(data, interruption, controller);
    };
    Promise.resolve(send({ ...config, signal: controller.signal })).then(
      (response) => {
        release(response);
        resolve(response);
      },
      (error: { response?: AxiosResponse } | undefined) => {
        release(error?.response);
        reject(error);
      },
    );
  });
}
