import { HttpException } from '@nestjs/common';
import {
  BulkheadFullError,
  CircuitOpenError,
  RateLimitedError,
  RemoteCallError,
} from '../errors.js';

/** gRPC's status codes that stand for a 4xx, with that status. */
const GRPC_AS_HTTP = new Map<unknown, number>([
  [3, 400],
  [5, 404],
  [6, 409],
  [7, 403],
  [8, 429],
  [9, 400],
  [10, 409],
  [11, 400],
  [16, 401],
]);

type Fields = Record<string, unknown>;

function fieldsOf(value: unknown): Fields | undefined {
  return typeof value === 'object' && value !== null ? (value as Fields) : undefined;
}

function httpStatusIn(fields: Fields | undefined): number | undefined {
  const status = fields?.statusCode ?? fields?.status;
  return typeof status === 'number' && status >= 100 ? status : undefined;
}

/** The status of an error that this service raised itself. */
function ownStatusOf(error: Fields): number | undefined {
  if (error instanceof HttpException) return error.getStatus();
  if (typeof error.getError !== 'function') return undefined;
  // An RpcException or WsException, whose packages are optional.
  const payload = fieldsOf((error.getError as () => unknown)());
  return httpStatusIn(payload) ?? GRPC_AS_HTTP.get(payload?.code);
}

function upstreamStatusOf(error: Fields): number | undefined {
  if (error instanceof RemoteCallError) return error.upstream?.status;
  // Databases number their errors too, so a `code` alone does not make a gRPC error.
  if (typeof error.details === 'string' && 'metadata' in error) return GRPC_AS_HTTP.get(error.code);
  return httpStatusIn(fieldsOf(error.response)) ?? httpStatusIn(error);
}

function isClientStatus(status: number | undefined): boolean {
  return status !== undefined && status >= 400 && status < 500;
}

/** A 4xx or its equivalent, except that an upstream's 408 or 429 says that it is struggling. */
export function isCallersFault(thrown: unknown): boolean {
  const error = fieldsOf(thrown);
  if (error === undefined) return false;
  const own = error instanceof RemoteCallError ? undefined : ownStatusOf(error);
  if (own !== undefined) return isClientStatus(own);
  const upstream = upstreamStatusOf(error);
  return isClientStatus(upstream) && upstream !== 408 && upstream !== 429;
}

export function isRefusal(error: unknown): boolean {
  return (
    error instanceof CircuitOpenError ||
    error instanceof BulkheadFullError ||
    error instanceof RateLimitedError
  );
}
