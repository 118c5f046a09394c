import { Injectable, type CanActivate, type ExecutionContext } from '@nestjs/common';
import type { IncomingMessage } from 'node:http';

const LOCAL_HOST = /^(127\.0\.0\.1|localhost)(:\d+)?$/;

/** Enough for a demo on one machine. A real service checks who the operator is. */
@Injectable()
export class LoopbackGuard implements CanActivate {
  canActivate(context: ExecutionContext): boolean {
    const { socket, headers } = context.switchToHttp().getRequest<IncomingMessage>();
    return socket.remoteAddress === '127.0.0.1' && LOCAL_HOST.test(headers.host ?? '');
  }
}
