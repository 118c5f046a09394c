import { IntrinsicException, type ArgumentsHost } from '@nestjs/common';
import { withoutCredentials, withoutStack } from '../../engine/index.js';
import { ResilienceError, type ResilienceErrorCode } from '../../errors.js';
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

/** For a transport that carries only text. */
export function errorText(error: ResilienceError): string {
  return `${error.code}: ${error.getResponse().message}`;
}

/** What the sender of a message receives. `status: 'error'` is how Nest marks its own errors. */
export function errorPayload(error: ResilienceError, host: ArgumentsHost): object {
  const payload = { status: 'error', ...error.getResponse() };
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
  const Exception =
    host.getType() === 'ws'
      ? (await import('@nestjs/websockets')).WsException
      : (await import('@nestjs/microservices')).RpcException;
  return withoutStack(() => new Exception(errorPayload(error, host)));
}

/** Sends the error as Nest's own filter would, whichever adapter the gateway uses. */
export async function sendToSocket(error: ResilienceError, host: ArgumentsHost): Promise<void> {
  const { BaseWsExceptionFilter } = await import('@nestjs/websockets');
  new BaseWsExceptionFilter().catch(await messageException(error, host), host);
}

/** GraphQL takes the `message` and `extensions` of any error, and Nest does not log this kind. */
class ResolverError extends IntrinsicException {
  readonly extensions: object;

  constructor(error: ResilienceError) {
    const { message, code, statusCode } = error.getResponse();
    super(message);
    this.extensions = { code, status: statusCode };
  }
}

export function resolverError(thrown: unknown): unknown {
  const error = withoutCredentials(thrown);
  return error instanceof ResilienceError ? withoutStack(() => new ResolverError(error)) : error;
}
