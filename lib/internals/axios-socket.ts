import type { AxiosError } from 'axios';
import type { ClientRequest } from 'node:http';

/** Axios's request is Node's, or that of `follow-redirects`, which holds Node's. */
type AxiosRequestObject = Partial<ClientRequest> & {
  _currentRequest?: AxiosRequestObject;
  res?: unknown;
};

/** Whether a request failed, before any reply, on a connection that had served an earlier one. */
export function wasOnReusedSocket(error: Partial<AxiosError>): boolean {
  const outer = error.request as AxiosRequestObject | undefined;
  const request = outer?._currentRequest ?? outer;
  return request?.reusedSocket === true && !request.res;
}
