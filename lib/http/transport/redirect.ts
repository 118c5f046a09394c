import { Stream } from 'node:stream';
import type { Dispatcher } from 'undici';
import { namedOrigin } from '../../services/instance.js';
import type { ServiceDirectory } from '../../services/service-directory.js';
import type { Service } from '../../services/service.js';
import type { RequestHeaders } from '../request-headers.js';
import type { Exchange } from './exchange.js';

const REDIRECTS: readonly unknown[] = [301, 302, 303, 307, 308];
/** Any other header may be a credential. */
const FOR_ANY_HOST = [
  'accept',
  'accept-encoding',
  'accept-language',
  'content-type',
  'range',
  'user-agent',
];

export interface Redirect {
  readonly request: Dispatcher.DispatchOptions;
  readonly url: string;
  /** Absent once the chain has left the service. */
  readonly service: Service | undefined;
}

export function isRedirect(status: unknown): boolean {
  return REDIRECTS.includes(status);
}

/** The request that a reply asks for, if it is a redirect that can be followed. */
export function redirectOf(
  { ending, headers: { location }, request }: Exchange,
  service: Service | undefined,
  directory: ServiceDirectory,
): Redirect | undefined {
  if (typeof location !== 'string' || !isRedirect(ending)) return undefined;
  const origin = String(request.origin);
  const sent = request.headers as RequestHeaders;
  const named = namedOrigin({ origin, host: sent.host as string | undefined });
  if (!URL.canParse(location, named + request.path)) return undefined;
  const target = new URL(location, named + request.path);
  if (!/^https?:$/.test(target.protocol)) return undefined;

  const isSameHost = target.origin === named;
  if (!isSameHost && directory.namesService(target)) return undefined;
  const staysInService = isSameHost || service?.hasInstanceAt(target.origin) === true;
  const becomesGet =
    ending === 303 ? request.method !== 'HEAD' : Number(ending) < 303 && request.method === 'POST';
  if (!becomesGet && request.body instanceof Stream) return undefined;
  const headers = Object.entries(sent).filter(
    ([name]) =>
      (staysInService || FOR_ANY_HOST.includes(name)) &&
      (isSameHost || name !== 'host') &&
      !(becomesGet && name.startsWith('content-')),
  );
  return {
    service: staysInService ? service : undefined,
    url: target.origin + target.pathname + target.search,
    request: {
      ...(staysInService && request),
      origin: isSameHost ? origin : target.origin,
      path: target.pathname + target.search,
      method: becomesGet ? 'GET' : request.method,
      headers: Object.fromEntries(headers),
      body: becomesGet ? undefined : request.body,
    },
  };
}
