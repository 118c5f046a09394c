import * as v from 'valibot';
import { BASE_URL, parseAddress } from '../services/instance.js';
import type { ServiceOptions } from '../services/service-options.js';
import { headerSource } from '../services/service-schema.js';
import { defined, mergeByName, unlessEmpty } from './defined.js';
import type { Environment } from './environment.js';
import type { Findings } from './findings.js';
import { MAX_INT, Section } from './section.js';
import { withScheme } from './with-scheme.js';

const HEADERS = 'defaultRequestHeaders';

/** These name Java classes. */
const DECLINED = {
  retryer: 'set retry on the client',
  errorDecoder: 'set mapError on the client',
  requestInterceptors: 'set interceptors on the client',
  responseInterceptor: 'set interceptors on the client',
  decoder: 'see @Returns',
};

/** They choose a library or a log level, and change no call. */
const HARMLESS = [
  'httpclient.enabled',
  'httpclient.hc5.enabled',
  'okhttp.enabled',
  'micrometer.enabled',
  'lazy-attributes-resolution',
];

/** What one entry of `client.config` says. */
interface FeignClient {
  /** Feign takes 0 for no limit. */
  readonly timeout?: number | false;
  readonly url?: string;
  readonly headers?: [string, string][];
}

export interface Feign {
  readonly base: FeignClient;
  readonly clients: ReadonlyMap<string, FeignClient>;
  /** Whether the timeout of Hystrix or Resilience4j bounds the clients too. */
  readonly isTimeLimited: boolean;
}

export interface FeignContext {
  /** What Ribbon and the lists of instances say. */
  readonly services: Record<string, ServiceOptions> | undefined;
  /** The default timeout of Hystrix or Resilience4j, if the configuration has one. */
  readonly commandTimeout: number | false | undefined;
}

function readHeaders(section: Section, findings: Findings): [string, string][] | undefined {
  const headers = section.entries(HEADERS);
  for (const [name, value] of headers) {
    const property = section.find(`${HEADERS}.${name}`);
    if (property && !v.is(headerSource, { [name]: value }))
      findings.refuse(property, 'is not a valid header name and value');
  }
  return headers.length > 0 ? headers : undefined;
}

function readClient(section: Section, findings: Findings): FeignClient {
  for (const [name, advice] of Object.entries(DECLINED)) section.decline(name, advice);
  section.accept('loggerLevel', 'micrometer.enabled', 'metrics.enabled');
  for (const name of ['dismiss404', 'decode404'])
    if (section.flag(name)) section.decline(name, 'a 404 is thrown as a RemoteCallError');
  if (section.flag('followRedirects') === false)
    section.decline('followRedirects', 'clients follow redirects');
  if (section.integer('connectTimeout', 0) !== undefined)
    findings.note(
      `${section.prefix}.connectTimeout`,
      "connecting has no limit of its own, and is part of the call's timeout, which is readTimeout",
    );

  const read = section.integer('readTimeout', 0);
  const url = section.read('url', BASE_URL, (text) =>
    text === '' || parseAddress(withScheme(text)) ? text && withScheme(text) : undefined,
  );
  const headers = readHeaders(section, findings);
  section.warnOfUnknown();
  return defined({ timeout: read === 0 ? false : read, url: url || undefined, headers });
}

/** Spring Cloud's circuit breaker wraps a call in a time limiter, unless the file turns that off. */
function disablesTimeLimiter(environment: Environment, base: FeignClient): boolean {
  const section = Section.under(environment, 'spring.cloud.circuitbreaker');
  const name = 'resilience4j.disable-time-limiter';
  const isOff = section.flag(name) === true;
  if (isOff && base.timeout === undefined)
    section.decline(name, "a client with no readTimeout of Feign's keeps the default timeout");
  section.accept('resilience4j.disable-thread-pool');
  section.warnOfUnused('only resilience4j.* is read');
  return isOff;
}

/** `feign.*` became `spring.cloud.openfeign.*` in Spring Cloud 2022. */
export function readFeign(environment: Environment): Feign {
  const root = Section.under(environment, 'feign', 'spring.cloud.openfeign');
  const baseName = root.text('client.default-config') ?? 'default';
  const sections = root.children('client.config');
  const baseSection =
    sections.get(baseName) ?? new Section(environment, `${root.prefix}.client.config.${baseName}`);
  sections.delete(baseName);
  baseSection.decline('url', 'give each client its own');

  const switches = ['hystrix.enabled', 'circuitbreaker.enabled'].map((name) => {
    if (root.flag(name) === false) root.decline(name, 'clients always have a circuit breaker');
    return root.flag(name);
  });
  root.accept(...HARMLESS);
  root.warnOfUnused();
  const { findings } = environment;
  const base = { ...readClient(baseSection, findings), url: undefined };
  const isLimiterOff = disablesTimeLimiter(environment, base);
  return {
    base,
    clients: new Map(Array.from(sections, ([name, at]) => [name, readClient(at, findings)])),
    isTimeLimited: switches.includes(true) && !isLimiterOff,
  };
}

/** A client's header replaces the default one of that name, in any case. */
function mergeHeaders(...lists: FeignClient['headers'][]): Record<string, string> | undefined {
  const byName = new Map(
    lists.flatMap((list) => list ?? []).map((at) => [at[0].toLowerCase(), at]),
  );
  return unlessEmpty(Object.fromEntries(byName.values()));
}

/** Feign's read timeout replaces Ribbon's, and so bounds each of Ribbon's attempts. */
function timingOf(
  read: number | false | undefined,
  { retry }: ServiceOptions,
  outer: number | false | undefined,
): ServiceOptions {
  if (read === undefined) return {};
  const repeats = typeof retry === 'object' ? { ...retry, attemptTimeout: read } : undefined;
  const total = read && Math.min(read * Number(repeats?.attempts ?? 1), MAX_INT);
  return defined({ timeout: outer ? Math.min(total || outer, outer) : total, retry: repeats });
}

/** Lays Feign's settings over the services, and adds those that only Feign names. */
export function withFeign(
  { base, clients, isTimeLimited }: Feign,
  { services, commandTimeout }: FeignContext,
  findings: Findings,
): Record<string, ServiceOptions> | undefined {
  const lower = (name: string): string => name.toLowerCase();
  // A file need not name its clients, so the default must reach every service.
  const entries = [...clients, ['*', base] as const].filter(([, client]) => unlessEmpty(client));
  const own = new Map(entries.map(([name, client]) => [lower(name), client]));
  const added = Object.fromEntries(entries.map(([name]) => [name, {}]));
  const all = mergeByName<ServiceOptions>([services, added], lower) ?? {};
  const outer = isTimeLimited ? commandTimeout : undefined;

  const merged = Object.entries(all).map(([name, service]) => {
    const client = own.get(lower(name)) ?? {};
    const read = client.timeout ?? base.timeout;
    if (outer && read !== undefined && (read || Infinity) > outer)
      findings.note(
        name === '*' ? "Feign's default" : name,
        `the circuit breaker's timeout of ${outer} ms ends a call before Feign's readTimeout, as it did in Spring`,
      );
    const urls = client.url === undefined ? undefined : [client.url];
    const headers = mergeHeaders(base.headers, client.headers);
    return [
      name,
      { ...service, ...timingOf(read, service, outer), ...defined({ urls, headers }) },
    ] as const;
  });
  return unlessEmpty(Object.fromEntries(merged));
}
