import type { EventEmitter } from 'node:events';
import type { ArgumentsHost } from '@nestjs/common';

/** The part of a grpc-js server call that concerns us. */
export interface GrpcCall extends EventEmitter {
  readonly cancelled: boolean;
  /** Since 1970, or Infinity. */
  getDeadline(): Date | number;
}

/** Its place among the handler's arguments depends on the kind of method. */
export function grpcCallIn(host: ArgumentsHost): GrpcCall | undefined {
  return host
    .getArgs<(GrpcCall | undefined)[]>()
    .find((argument) => typeof argument?.getDeadline === 'function');
}
