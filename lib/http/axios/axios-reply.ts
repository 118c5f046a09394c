import type { AxiosError, AxiosResponse, AxiosStatic, InternalAxiosRequestConfig } from 'axios';
import type { Readable } from 'node:stream';
import { causeOf } from '../../engine/index.js';
import type { Delivery, Ending } from '../../services/balanced-request.js';
import type { ClientResponse } from '../../services/transport-options.js';
import { wasOnReusedSocket } from '../../internals/axios-socket.js';
import { endingAfter } from '../transport/failures.js';
import { takeNotices } from '../transport/notices.js';
import type { Sending } from '../transport/sending.js';

/** Axios's own refusals: of an option, a size or a chain of redirects. */
const REFUSALS = /^ERR_(CANCELED|(BAD|FR|INVALID|NOT)_)/;
/** These come before a request is written, and name no system call. */
const BEFORE_SENDING =
  /^(ECONNREFUSED|UND_ERR_CONNECT_TIMEOUT|ERR_TLS_CERT_ALTNAME_INVALID)$|CERT_|_CERT|UNABLE_TO_VERIFY/;

type Failure = Partial<AxiosError> & { syscall?: string };

/** The error and those that it wraps. HTTP/2 and `fetch` each put one around the socket's. */
function chainOf(error: unknown, depth: number = 4): Failure[] {
  if (typeof error !== 'object' || error === null || depth === 0) return [];
  const { cause, errors } = error as Partial<AggregateError>;
  return [error, ...chainOf(cause ?? errors?.[0], depth - 1)];
}

function endingOf(error: Failure, redirected: boolean): Ending {
  const { response, config, code = '', message } = error;
  if (!error.isAxiosError) return 'withdrawn';
  if (response !== undefined && code !== 'ERR_CANCELED') {
    // With a status that the caller accepts, the error can only be the body's.
    const accepted = config?.validateStatus?.(response.status) ?? true;
    return accepted ? 'reset' : response.status;
  }
  // Before 1.16, a reply that is cut short has no response, and at first had the size limit's text.
  if (/^(stream has been aborted|maxContentLength size of -1 exceeded)$/.test(message ?? ''))
    return 'reset';
  if (REFUSALS.test(code)) return 'withdrawn';
  const chain = chainOf(error);
  const isUnsent = chain.some(
    ({ code, syscall }) =>
      syscall === 'connect' || syscall === 'getaddrinfo' || BEFORE_SENDING.test(code ?? ''),
  );
  if (isUnsent) return redirected ? 'withdrawn' : 'unsent';
  return chain.some(({ code }) => endingAfter(code, true) === 'reset') ? 'reset' : 'failed';
}

/** What came of one call to axios's adapter. */
export class AxiosReply implements Delivery {
  readonly ending: Ending;
  readonly cause: string | undefined = undefined;
  readonly reused: boolean = false;
  shed: boolean = false;
  draining: string | undefined = undefined;

  /** @param thrown Present, in a list, if the adapter rejected. */
  constructor(
    readonly response: AxiosResponse | undefined,
    private readonly thrown: [unknown] | undefined,
    redirected: boolean,
  ) {
    const error = (thrown?.[0] ?? {}) as Failure;
    this.ending = thrown ? endingOf(error, redirected) : response!.status;
    if (typeof this.ending !== 'number') {
      this.cause = causeOf(error.cause ?? error);
      this.reused = !redirected && wasOnReusedSocket(error);
    } else if (response!.headers) {
      takeNotices(this, this.ending, response!.headers);
      // After a redirect it is another request that was shed, and this one may have done its work.
      this.shed &&= !redirected;
    }
  }

  discard(): void {
    (this.response?.data as Partial<Readable> | null | undefined)?.destroy?.();
  }

  /** Node's request holds the headers that were sent, so loggers must not walk into it. */
  hideRequest(): void {
    for (const holder of [this.response, this.thrown?.[0]])
      if (Object.hasOwn(Object(holder) as object, 'request'))
        Reflect.defineProperty(holder as object, 'request', { enumerable: false });
  }

  /** Returns or throws what the adapter did. */
  unwrap(): AxiosResponse {
    if (this.thrown) throw this.thrown[0];
    return this.response!;
  }
}

/** It never rejects. The caller and its interceptors see the config that they made, and can send it again. */
export async function replyOf(
  send: () => Promise<AxiosResponse>,
  config: InternalAxiosRequestConfig,
  sending: Sending,
): Promise<AxiosReply> {
  let response: AxiosResponse | undefined;
  let thrown: [unknown] | undefined;
  try {
    response = await send();
  } catch (reason) {
    const error = (reason ?? {}) as Failure;
    if (error.isAxiosError) error.config = config;
    ({ response } = error);
    thrown = [reason];
  }
  if (response !== undefined) response.config = config;
  return new AxiosReply(response, thrown, sending.redirectedTo !== undefined);
}

/** Returns or throws an interceptor's own reply, as an adapter would. */
export function settle(
  axios: AxiosStatic,
  config: InternalAxiosRequestConfig,
  { status, headers, body }: ClientResponse,
  real: AxiosResponse | undefined,
): AxiosResponse {
  const statusText = status === real?.status ? real.statusText : '';
  const response = { ...real, status, statusText, headers, data: body, config } as AxiosResponse;
  if (config.validateStatus?.(status) ?? true) return response;
  const code = status < 500 ? 'ERR_BAD_REQUEST' : 'ERR_BAD_RESPONSE';
  const message = `Request failed with status code ${status}`;
  throw new axios.AxiosError(message, code, config, response.request, response);
}
