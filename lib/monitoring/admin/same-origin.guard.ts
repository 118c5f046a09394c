import {
  ForbiddenException,
  UnsupportedMediaTypeException,
  type CanActivate,
  type ExecutionContext,
} from '@nestjs/common';
import type { IncomingHttpHeaders } from 'node:http';
import type { PlatformRequest } from '../platform.js';

/** Browsers send `Sec-Fetch-Site` only over HTTPS and to localhost. Scripts send neither header. */
function isCrossSite({ 'sec-fetch-site': site, origin, host }: IncomingHttpHeaders): boolean {
  if (site !== undefined) return site !== 'same-origin' && site !== 'none';
  return origin !== undefined && origin !== `http://${host}` && origin !== `https://${host}`;
}

/** Keeps another site from acting with an operator's cookies, whatever the app's CORS allows. */
export const sameOriginGuard: CanActivate = {
  canActivate(context: ExecutionContext): boolean {
    const { headers } = context.switchToHttp().getRequest<PlatformRequest>();
    if (isCrossSite(headers)) throw new ForbiddenException('Cross-site requests are refused');
    // A form cannot send JSON.
    if (!/^application\/json\s*(;|$)/i.test(headers['content-type'] ?? '')) {
      throw new UnsupportedMediaTypeException('The body must be application/json');
    }
    return true;
  },
};
