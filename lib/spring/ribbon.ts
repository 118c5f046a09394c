import { realErrorOf } from '../engine/index.js';
import { RemoteCallError } from '../errors.js';
import type { RetryOptions } from '../options/command-options.js';
import type { ServiceOptions } from '../services/service-options.js';
import { defined, unlessEmpty } from './defined.js';
import type { Environment } from './environment.js';
import type { Findings } from './findings.js';
import { relaxed } from './property.js';
import { MAX_INT, Section, splitList } from './section.js';
import { withScheme } from './with-scheme.js';

/** Spring Cloud's defaults. */
const RIBBON_TIMEOUT = 1000;
const RIBBON_NEXT_SERVERS = 1;
const GATEWAY_STATUSES = [502, 503, 504];

/** These roots have a `ribbon` section of their own, but are no clients. */
const NOT_CLIENTS = ['spring', 'feign', 'resilience4j', 'zuul', 'hystrix', 'logging', 'management'];

interface Timing {
  connect?: number;
  read?: number;
  sameServer?: number;
  nextServers?: number;
}

/** What `ribbon` or one `<client>.ribbon` says. */
interface Ribbon {
  readonly timing: Timing;
  readonly reach: { servers?: string[]; secure?: boolean; statuses?: number[] };
}

export interface RibbonContext {
  /** Services that the configuration need not name. */
  readonly named: readonly string[] | undefined;
  readonly commandTimeout: number | false;
  readonly hasDiscovery: boolean;
}

function serversIn(text: string): string[] | undefined {
  const servers = splitList(text);
  const isServer = (server: string): boolean =>
    /^(https?:\/\/)?[^\s/@;?#]+(\/[^\s@?#]*)?$/i.test(server) &&
    URL.canParse(withScheme(server, false));
  return servers.every(isServer) ? servers : undefined;
}

function statusesIn(text: string): number[] | undefined {
  const statuses = splitList(text);
  return statuses.every((status) => /^[1-5]\d\d$/.test(status)) ? statuses.map(Number) : undefined;
}

function readRibbon(section: Section, findings: Findings): Ribbon {
  const timing = defined({
    connect: section.integer('ConnectTimeout', 0),
    read: section.integer('ReadTimeout', 0),
    sameServer: section.integer('MaxAutoRetries', 0),
    nextServers: section.integer('MaxAutoRetriesNextServer', 0),
  });
  const reach = defined({
    servers: section.read('listOfServers', 'host:port pairs or URLs, between commas', serversIn),
    secure: section.flag('IsSecure'),
    statuses: section.read('retryableStatusCodes', 'HTTP statuses, between commas', statusesIn),
  });
  if (section.flag('OkToRetryOnAllOperations')) {
    findings.warnOf(
      section.find('OkToRetryOnAllOperations')!,
      'has no effect here: a POST or PATCH that may have arrived is sent again only if its method has idempotent: true',
    );
  }
  // A list of servers always wins here, which is all that these are set for.
  section.accept('eureka.enabled');
  if (reach.servers) section.accept('NIWSServerListClassName');
  section.warnOfUnused();
  return { timing, reach };
}

function attemptsOf({ sameServer = 0, nextServers = RIBBON_NEXT_SERVERS }: Timing): number {
  return Math.min((sameServer + 1) * (nextServers + 1), Number.MAX_SAFE_INTEGER);
}

/** The sum by which Spring Cloud sizes a command's timeout. */
function worstCase(timing: Timing): number {
  const { connect = RIBBON_TIMEOUT, read = RIBBON_TIMEOUT } = timing;
  return (connect + read) * attemptsOf(timing);
}

/** Ribbon takes a reply for an answer, whatever its status, unless it is told otherwise. */
function isRetryable(error: unknown, statuses: readonly number[] = []): boolean {
  const real = realErrorOf(error);
  const status = real instanceof RemoteCallError ? real.upstream?.status : undefined;
  return status === undefined || GATEWAY_STATUSES.includes(status) || statuses.includes(status);
}

/** A service's `retry` never repeats a write, and failover alone covers Ribbon's defaults. */
function retryOf(timing: Timing, statuses: number[] | undefined): RetryOptions | undefined {
  if (!timing.read && !timing.sameServer && !statuses?.length) return undefined;
  return defined({
    attempts: attemptsOf(timing),
    delay: 0,
    attemptTimeout: timing.read || undefined,
    retryIf: statuses?.length ? (error: unknown) => isRetryable(error, statuses) : isRetryable,
  });
}

function serviceOf({ timing, reach }: Ribbon, commandTimeout: number | false): ServiceOptions {
  // Teams turn Hystrix's timeout off to rely on Ribbon's, which must then bound writes too.
  const reliesOnRibbon = commandTimeout === false && timing.read !== 0;
  return defined({
    urls: reach.servers?.length
      ? reach.servers.map((at) => withScheme(at, reach.secure))
      : undefined,
    failover: timing.nextServers,
    retry: retryOf(timing, reach.statuses),
    timeout: reliesOnRibbon ? Math.min(worstCase(timing), MAX_INT) : undefined,
  });
}

function warnOfMisfits(timings: [string, Timing][], timeout: number, findings: Findings): void {
  const misfits = timings
    .filter(([, timing]) => unlessEmpty(timing) && worstCase(timing) > timeout)
    .map(([name, timing]) => `${worstCase(timing)} ms for ${name}`);
  if (misfits.length === 0) return;
  findings.warnings.add(
    `Ribbon's timeouts and retries can take ${misfits.join(', ')}, ` +
      `but the default command timeout ends a call after ${timeout} ms`,
  );
}

function clientSections(environment: Environment): Map<string, Section> {
  const sections = new Map<string, Section>();
  for (const property of environment.properties) {
    const { path } = property;
    const at = path.findIndex((part) => relaxed(part) === 'ribbon');
    if (at < 1 || property.value === null || NOT_CLIENTS.includes(path[0]!)) continue;
    const name = path.slice(0, at).join('.');
    const section = sections.get(name) ?? new Section(environment, `${name}.ribbon`);
    section.set(path.slice(at + 1), property);
    sections.set(name, section);
  }
  return sections;
}

export function ribbonServices(
  environment: Environment,
  { named, commandTimeout, hasDiscovery }: RibbonContext,
): Record<string, ServiceOptions> | undefined {
  const { findings } = environment;
  const base = readRibbon(Section.under(environment, 'ribbon'), findings);
  const sections = clientSections(environment);
  for (const name of named ?? [])
    if (!sections.has(name)) sections.set(name, new Section(environment, `${name}.ribbon`));

  const clients = [...sections].map(([name, section]): [string, Ribbon] => {
    const { timing, reach } = readRibbon(section, findings);
    return [name, { timing: { ...base.timing, ...timing }, reach: { ...base.reach, ...reach } }];
  });

  if (commandTimeout !== false) {
    const affected: [string, Ribbon][] = clients.length > 0 ? clients : [['a service', base]];
    warnOfMisfits(
      affected.map(([name, { timing }]) => [name, timing]),
      commandTimeout,
      findings,
    );
  }
  if (unlessEmpty(base.timing) && !named && (hasDiscovery || clients.length === 0)) {
    findings.warnings.add(
      'ribbon.* reaches only the services that the configuration names; list the others in the services option',
    );
  }
  const services = clients
    .map(([name, ribbon]) => [name, serviceOf(ribbon, commandTimeout)] as const)
    .filter(([, service]) => hasDiscovery || unlessEmpty(service));
  return unlessEmpty(Object.fromEntries(services));
}
