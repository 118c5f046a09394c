import type { ArgumentsHost } from '@nestjs/common';
import { Caller, withoutCredentials, type Clock } from '../../engine/index.js';
import { ResilienceError } from '../../errors.js';
import type { ModuleSettings } from '../../options/module-settings.js';
import { grpcCallIn } from './grpc-call.js';
import { ServedRequest } from './served-request.js';
import { messageException } from './transport-errors.js';

/** One message to a microservice or a gateway. */
export class Message extends ServedRequest {
  constructor(private readonly host: ArgumentsHost) {
    super();
  }

  get isOver(): boolean {
    return this.handled;
  }

  markDegraded(): void {}

  /** Only gRPC says how long its caller will wait, and when it has stopped. */
  callerFor(
    { deadline, cancelOnDisconnect }: ModuleSettings['inbound'],
    clock: Clock,
  ): Caller | undefined {
    const call = deadline || cancelOnDisconnect ? grpcCallIn(this.host) : undefined;
    if (call === undefined) return undefined;
    const allowed = deadline ? Number(call.getDeadline()) - Date.now() : Infinity;
    const caller = new Caller(this, clock.now() + allowed);
    if (!cancelOnDisconnect) return caller;

    // The event also follows every answer. Ours must come before Nest's, which ends the message.
    if (call.cancelled) caller.hangUp();
    else call.prependOnceListener('cancelled', () => this.isOver || caller.hangUp());
    return caller;
  }

  protected passOn(thrown: unknown, fail: (error: unknown) => void): void {
    const error = withoutCredentials(thrown);
    if (error instanceof ResilienceError) messageException(error, this.host).then(fail, fail);
    else fail(error);
  }
}
