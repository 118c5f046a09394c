import { IntrinsicException, type ArgumentsHost } from '@nestjs/common';
import { withoutCredentials, withoutStack } from '../../engine/index.js';
import {
  ResilienceError,
  type ResilienceErrorBody,
  type ResilienceErrorCode,
} from '../../errors.js';
import { markAsLogged } from '../../internals/rpc-log.js';
import { loadMicroservices, loadWebsockets } from '../../optional-peers.js';
import { grpcCallIn } from './grpc-call.js';

const GRPC = { CANCELLED: 1, DEADLINE_EXCEEDED: 4, RESOURCE_EXHAUSTED: 8, UNAVAILABLE: 14 };

const GRPC_STATUSES: Record<ResilienceErrorCode, number> = {
  TIMEOUT: GRPC.DEADLINE_EXCEEDED,
  CIRCUIT_OPEN: GRPC.UNAVAILABLE,
  BULKHEAD_FULL: GRPC.RESOURCE_EXHAUSTED,
  RATE_LIMITED: GRPC.RESOURCE_EXHAUSTED,
  CANCELLED: GRPC.CANCELLED,
  NO_INSTANCE: GRPC.UNAVAILABLE,
  OVERLOADED: GRPC.UNAVAILABLE,
  REMOTE_ERROR: GRPC.UNAVAILABLE,
};

/** Only HTTP passes an upstream's reply through. Elsewhere such an error is a `REMOTE_ERROR` like any. */
function ownBodyOf(error: ResilienceError): ResilienceErrorBody {
  return ResilienceError.prototype.getResponse.call(error);
}

/** For a transport that carries only text. */
export function errorText(error: ResilienceError): string {
  return `${error.code}: ${ownBodyOf(error).message}`;
}

/** What the sender of a message receives. `status: 'error'` is how Nest marks its own errors. */
export function errorPayload(error: ResilienceError, host: ArgumentsHost): object {
  const payload = { status: 'error', ...ownBodyOf(error) };
  // A socket's errors all arrive as one event, so Nest names the message that caused each.
  if (host.getType() === 'ws')
    return { ...payload, cause: { pattern: host.switchToWs().getPattern() } };
  if (grpcCallIn(host) === undefined) return payload;
  return { code: GRPC_STATUSES[error.code], message: errorText(error) };
}

/** Nest sends only its own classes. A message has arrived, so the app has loaded their package. */
export async function messageException(
  error: ResilienceError,
  host: ArgumentsHost,
): Promise<Error> {
  const payload = errorPayload(error, host);
  if (host.getType() === 'ws') {
    const { WsException } = await loadWebsockets();
    return withoutStack(() => new WsException(payload));
  }
  const { BaseRpcExceptionFilter, RpcException } = await loadMicroservices();
  const exception = withoutStack(() => new RpcException(payload));
  // The call that failed has logged it, with its key and its cause.
  markAsLogged(exception, BaseRpcExceptionFilter);
  return exception;
}

/** Sends the error as Nest's own filter would, whichever adapter the gateway uses. */
export async function sendToSocket(error: ResilienceError, host: ArgumentsHost): Promise<void> {
  const { BaseWsExceptionFilter } = await loadWebsockets();
  new BaseWsExceptionFilter().catch(await messageException(error, host), host);
}

/** GraphQL takes the `message` and `extensions` of any error, and Nest does not log this kind. */
class ResolverError extends IntrinsicException {
  readonly extensions: object;

  constructor(error: ResilienceError) {
    const { message, code, statusCode } = ownBodyOf(error);
    super(message);
    this.extensions = { code, status: statusCode };
  }
}

export function resolverError(thrown: unknown): unknown {
  const error = withoutCredentials(thrown);
  return error instanceof ResilienceError ? withoutStack(() => new ResolverError(error)) : error;
}
