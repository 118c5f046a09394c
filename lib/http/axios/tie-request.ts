import type {
  AxiosError,
  AxiosInstance,
  AxiosRequestConfig,
  AxiosResponse,
  GenericAbortSignal,
} from 'axios';
import { finished, Readable } from 'node:stream';
import { claimWrite, type Scope } from '../../engine/index.js';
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

/** Sends a request under the rules of the calls around it. */
export function tieRequest(
  scope: Scope,
  config: AxiosRequestConfig,
  { defaults }: AxiosInstance,
  send: Send,
): Promise<AxiosResponse> {
  const { attempt, writeGuards } = scope;
  if (attempt === undefined && writeGuards === undefined) return send(config);
  return new Promise((resolve, reject) => {
    const interrupt = attempt?.interrupt;
    if (interrupt?.aborted) {
      attempt!.logRefusal('an HttpService request');
      throw interrupt.reason;
    }
    const controller = new AbortController();
    const fail = (reason: unknown): void => {
      reject(reason);
      controller.abort();
    };
    const untrack = (config.timeout ?? defaults.timeout) ? undefined : attempt?.trackRequest(fail);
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
    // Only now, as axios encodes the request, are its method and body final.
    let giveBack: (() => void) | undefined;
    function claim(this: AxiosRequestConfig, data: unknown): unknown {
      if (data instanceof Readable) claimWrite(writeGuards, 'stream');
      else if (this.method === 'post' || this.method === 'patch')
        giveBack = claimWrite(writeGuards, 'post');
      return data;
    }
    const guarded = writeGuards && {
      transformRequest: [claim, config.transformRequest ?? defaults.transformRequest ?? []].flat(),
    };
    Promise.resolve(send({ ...config, ...guarded, signal: controller.signal })).then(
      (response) => {
        release(response);
        resolve(response);
      },
      (error: Partial<AxiosError> | undefined) => {
        if (error?.code === 'ECONNREFUSED') giveBack?.();
        release(error?.response);
        reject(error);
      },
    );
  });
}
