import { RequestMethod, type Type } from '@nestjs/common';
import {
  CONTROLLER_WATERMARK,
  METHOD_METADATA,
  RESPONSE_PASSTHROUGH_METADATA,
  ROUTE_ARGS_METADATA,
  SSE_METADATA,
} from '@nestjs/common/constants.js';
import { RouteParamtypes } from '@nestjs/common/enums/route-paramtypes.enum.js';

// These packages are optional, so their constants cannot be imported.
const MESSAGE_PATTERN = 'microservices:pattern';
const SOCKET_MESSAGE = 'websockets:message_mapping';
const RESOLVER_TYPE = 'graphql:resolver_type';

/** `@Batched` puts this on its method. */
export const BATCHED = Symbol('nestjs-breakwater batched');

const READS = [RequestMethod.GET, RequestMethod.HEAD];
const UNSAFE = [RequestMethod.POST, RequestMethod.PATCH];
const WRITES = [...UNSAFE, RequestMethod.PUT, RequestMethod.DELETE, RequestMethod.ALL];

/** What Nest's own decorators say about a method. */
export interface HandlerTraits {
  /** It serves HTTP requests. A declarative client's methods have routes but serve none. */
  readonly isRoute: boolean;
  readonly isMessageHandler: boolean;
  readonly isEventStream: boolean;
  /** It sends its own response, so a value that it returns goes nowhere. */
  readonly ownsResponse: boolean;
  /** It may handle a request to change something. */
  readonly handlesWrite: boolean;
  /** A GET or HEAD whose reply is its value, or a GraphQL query. Only these inherit a cache. */
  readonly isKnownRead: boolean;
  /** Doing it twice is not the same as doing it once. */
  readonly isUnsafe: boolean;
  /** Its calls only join a batch. */
  readonly isBatched: boolean;
}

export function handlerOf(type: Type, name: string): object {
  return (type.prototype as Record<string, object>)[name]!;
}

function takesResponse(type: Type, name: string): boolean {
  const parameters = Object.keys(
    (Reflect.getMetadata(ROUTE_ARGS_METADATA, type, name) as object | undefined) ?? {},
  );
  return parameters.some((parameter) =>
    [RouteParamtypes.RESPONSE, RouteParamtypes.NEXT].includes(Number(parameter.split(':')[0])),
  );
}

export function traitsOf(type: Type, name: string): HandlerTraits {
  const read = (key: string): unknown => Reflect.getMetadata(key, handlerOf(type, name));
  const verb = read(METHOD_METADATA) as RequestMethod | undefined;
  const isRoute = verb !== undefined && Reflect.hasMetadata(CONTROLLER_WATERMARK, type);
  const isMutation = read(RESOLVER_TYPE) === 'Mutation';
  const isEventStream = read(SSE_METADATA) === true;
  const touchesResponse = isRoute && takesResponse(type, name);
  const writes = isMutation || (verb !== undefined && WRITES.includes(verb));
  return {
    isRoute,
    isMessageHandler: read(MESSAGE_PATTERN) !== undefined || read(SOCKET_MESSAGE) !== undefined,
    isEventStream,
    ownsResponse:
      touchesResponse && !Reflect.getMetadata(RESPONSE_PASSTHROUGH_METADATA, type, name),
    handlesWrite: isMutation || (isRoute && writes),
    isKnownRead:
      read(RESOLVER_TYPE) === 'Query' ||
      (verb !== undefined && READS.includes(verb) && !isEventStream && !touchesResponse),
    isUnsafe: isMutation || (verb !== undefined && UNSAFE.includes(verb)),
    isBatched: Reflect.hasMetadata(BATCHED, type.prototype as object, name),
  };
}
