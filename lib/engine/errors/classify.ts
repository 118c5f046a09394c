import { HttpException } from '@nestjs/common';
import {
  BulkheadFullError,
  CircuitOpenError,
  OverloadedError,
  RateLimitedError,
  RemoteCallError,
} from '../../errors.js';
import { fieldsOf, type Fields } from './fields.js';
import { awsStatusOf, isBadRequestToLibrary } from './library-errors.js';
import { realErrorOf } from './mapped-errors.js';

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

/** The codes that Apollo and Nest give a GraphQL error that is the client's doing. */
const GRAPHQL_AS_HTTP = new Map<unknown, number>([
  ['BAD_REQUEST', 400],
  ['BAD_USER_INPUT', 400],
  ['GRAPHQL_PARSE_FAILED', 400],
  ['GRAPHQL_VALIDATION_FAILED', 400],
  ['UNAUTHENTICATED', 401],
  ['FORBIDDEN', 403],
  ['NOT_FOUND', 404],
]);

/** Data, as an RPC error is when it comes off the wire, rather than an instance of a class. */
function isPlain(fields: Fields): boolean {
  const prototype: unknown = Object.getPrototypeOf(fields);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

function httpStatusIn(fields: Fields | undefined): number | undefined {
  const status = fields?.statusCode ?? fields?.status;
  return typeof status === 'number' && status >= 100 ? status : undefined;
}

/** People put a status of either kind under any of these names. */
function payloadStatusIn(payload: Fields | undefined): number | undefined {
  const status = [payload?.statusCode, payload?.status, payload?.code].find(
    (value) => typeof value === 'number',
  );
  return status !== undefined && status >= 100 ? status : GRPC_AS_HTTP.get(status);
}

/** What an RpcException, GrpcException or WsException holds. Their packages are optional. */
function payloadOf(error: Fields): Fields | undefined {
  return typeof error.getError === 'function'
    ? fieldsOf((error.getError as () => unknown)())
    : undefined;
}

/** The status of an error that this service raised itself. */
function ownStatusOf(error: Fields): number | undefined {
  if (error instanceof RemoteCallError) return undefined;
  if (error instanceof HttpException) return error.getStatus();
  const extensions = fieldsOf(error.extensions);
  if (extensions === undefined) return payloadStatusIn(payloadOf(error));
  return (
    httpStatusIn(fieldsOf(extensions.http)) ??
    httpStatusIn(extensions) ??
    GRAPHQL_AS_HTTP.get(extensions.code)
  );
}

function upstreamStatusOf(error: Fields): number | undefined {
  if (error instanceof RemoteCallError) return error.upstream?.status;
  if (typeof error.details === 'string' && 'metadata' in error) return GRPC_AS_HTTP.get(error.code);
  const status = httpStatusIn(fieldsOf(error.response)) ?? httpStatusIn(error);
  // Databases number their errors too, so only in plain data does a `code` count.
  if (status !== undefined || !isPlain(error)) return status;
  // A filter that passes an RpcException on sends its payload under `error`.
  return payloadStatusIn(error) ?? payloadStatusIn(fieldsOf(error.error));
}

/** The status that a dependency answered with, or its HTTP equivalent, if the error carries one. */
export function answeredStatusOf(thrown: unknown): number | undefined {
  const error = fieldsOf(realErrorOf(thrown));
  if (error === undefined || ownStatusOf(error) !== undefined) return undefined;
  return awsStatusOf(error) ?? upstreamStatusOf(error);
}

function isClientStatus(status: number | undefined): boolean {
  return status !== undefined && status >= 400 && status < 500;
}

/**
 * Whether the error says nothing against the dependency: a 4xx or its equivalent, or a redirect that
 * was not followed. An upstream's 408 or 429 does say that it is struggling.
 */
export function isCallersFault(thrown: unknown): boolean {
  const outer = fieldsOf(realErrorOf(thrown));
  if (outer === undefined) return false;
  // As in `new RpcException(error)`, which passes on an error without making it this service's own.
  const held = payloadOf(outer);
  const error = held === undefined || isPlain(held) ? outer : held;
  const own = ownStatusOf(error);
  if (own !== undefined) return isClientStatus(own);
  const upstream = awsStatusOf(error) === undefined ? upstreamStatusOf(error) : undefined;
  if (upstream === undefined) return isBadRequestToLibrary(error);
  // Plain data numbers its errors in many ways, so only a real reply can be a redirect.
  const isReply = error instanceof RemoteCallError || 'response' in error;
  return (
    upstream >= (isReply ? 300 : 400) && upstream < 500 && upstream !== 408 && upstream !== 429
  );
}

export function isRefusal(error: unknown): boolean {
  return (
    error instanceof CircuitOpenError ||
    error instanceof BulkheadFullError ||
    error instanceof OverloadedError ||
    error instanceof RateLimitedError
  );
}
