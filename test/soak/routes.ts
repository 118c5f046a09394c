import { LATE_GREETING } from '../../sample-app/hello/greet.js';
import type { Reply } from './http.js';

/** A write has no fallback: it is `refused` before it began, or it `failed` on the way. */
export type Verdict = 'real' | 'fallback' | 'refused' | 'failed';

export interface Route {
  path(id: string): string;
  writes?: true;
  /** `undefined` for an answer that the route must never give. */
  judge(reply: Reply, id: string, catalogue: string): Verdict | undefined;
}

const WRITE_ERRORS: Record<string, Verdict> = {
  '503 CIRCUIT_OPEN': 'refused',
  '503 BULKHEAD_FULL': 'refused',
  '503 RATE_LIMITED': 'refused',
  '504 TIMEOUT': 'failed',
  '502 REMOTE_ERROR': 'failed',
};

/** The sample sheds requests when the machine cannot keep up, whatever their route. */
export const isShed = ({ status, body }: Reply) =>
  status === 503 && body.includes('"code":"OVERLOADED"');

const echo = (id: string, source: string) => JSON.stringify({ id, context: id, source });

function either({ status, body, noStore }: Reply, real: string, fallback: string) {
  if (status !== 200) return undefined;
  if (body === real) return 'real';
  return body === fallback && noStore ? 'fallback' : undefined;
}

const read = (name: string): Route => ({
  path: (id) => `/extra/${name}/${id}`,
  judge: (reply, id) => either(reply, echo(id, 'instance'), echo(id, 'fallback')),
});

const write = (name: string): Route => ({
  path: () => `/extra/${name}`,
  writes: true,
  judge: ({ status, body }, id) =>
    status === 201 && body === echo(id, 'instance')
      ? 'real'
      : WRITE_ERRORS[`${status} ${/"code":"(\w+)"/.exec(body)?.[1]}`],
});

const fixed = (path: string, real: string, fallback: string): Route => ({
  path: () => path,
  judge: (reply) => either(reply, real, fallback),
});

/** The routes that need the product service, by the key of their command. */
export const PRODUCT_ROUTES: Record<string, Route> = {
  'ProductClient.list': {
    path: () => '/order/list',
    judge: (reply, _, catalogue) => either(reply, catalogue, '[]'),
  },
  'EchoClient.retried': read('retried'),
  'EchoClient.hedged': read('hedged'),
  'EchoClient.write': write('client-write'),
  'AxiosCaller.awaited': read('awaited'),
  'AxiosCaller.observed': read('observed'),
  'AxiosCaller.nested': read('nested'),
  'AxiosCaller.write': write('axios-write'),
};

export const NEIGHBOUR = read('neighbour');

export const ALL_ROUTES = [
  ...Object.values(PRODUCT_ROUTES),
  NEIGHBOUR,
  fixed('/hello', 'Hello', LATE_GREETING),
  fixed('/hello2', 'Hello', LATE_GREETING),
  fixed(
    '/payments/down/statement',
    '{"source":"replica","balance":90}',
    '{"source":"default fallback"}',
  ),
];
