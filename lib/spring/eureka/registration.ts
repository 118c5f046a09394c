import { isIP } from 'node:net';
import { hostname } from 'node:os';
import type { EurekaRegistration } from '../../services/eureka/eureka-options.js';
import { isHost, OWN_HOST } from '../../services/eureka/origin.js';
import { defined, unlessEmpty } from '../defined.js';
import type { Environment } from '../environment.js';
import { Section } from '../section.js';
import { chosenAddress } from './address.js';

const LONGEST_INTERVAL = 2_147_483;
const LAST_PORT = 65_535;

export function seconds(section: Section, name: string): number | undefined {
  const value = section.integer(name, 1, LONGEST_INTERVAL);
  return value && value * 1000;
}

/** `eureka.instance`. The host may be known only once the app listens, so it is filled in then. */
export function instanceSection(environment: Environment): Section {
  const withHost = environment
    .supplying('eureka.hostname', () => OWN_HOST)
    .supplying('eureka.instance.hostname', () => OWN_HOST);
  return Section.under(withHost, 'eureka.instance');
}

/** Empty, or a path with no slash at its end. */
function contextPathOf(environment: Environment): string {
  const server = Section.under(environment, 'server');
  const path =
    server.text('servlet.context-path') ??
    server.text('context-path') ??
    Section.under(environment, 'spring.webflux').text('base-path');
  return `/${path ?? ''}`.replace(/^\/+/, '/').replace(/\/$/, '');
}

function linksOf(instance: Section, contextPath: string): Partial<EurekaRegistration> {
  const link = (name: string): string | undefined => {
    const path = instance.text(`${name}-path`)?.replace(/^\/?/, '/');
    // As in Spring, a path may repeat the context path.
    const isWhole = `${path}/`.startsWith(`${contextPath}/`);
    return instance.text(name) ?? (path && (isWhole ? path : contextPath + path));
  };
  return {
    homePageUrl: link('home-page-url') ?? (contextPath ? `${contextPath}/` : undefined),
    healthCheckUrl: link('health-check-url'),
    secureHealthCheckUrl: instance.text('secure-health-check-url'),
    statusPageUrl: link('status-page-url'),
  };
}

function hostOf(
  environment: Environment,
  instance: Section,
): Pick<EurekaRegistration, 'host' | 'ip'> {
  const ip =
    instance.read('ip-address', 'an IP address', (text) => (isIP(text) ? text : undefined)) ??
    chosenAddress(environment);
  const host = instance.read('hostname', 'a host name', (text) =>
    isHost(text) ? text : undefined,
  );
  const prefersIp = instance.flag('prefer-ip-address');
  if (prefersIp) return { ip };
  return { ip, host: prefersIp === false ? (host ?? hostname()) : host };
}

export function registrationOf(
  environment: Environment,
  instance: Section,
): EurekaRegistration | undefined {
  const name = Section.under(environment, 'spring.application').text('name');
  const app = instance.text('appname') ?? name;
  if (app === undefined) {
    environment.findings.warnings.add(
      'Not registering with Eureka: spring.application.name is not set',
    );
    return undefined;
  }
  const status = instance.choice(
    'initial-status',
    'UP',
    'DOWN',
    'STARTING',
    'OUT_OF_SERVICE',
    'UNKNOWN',
  );
  if ((status ?? 'UP') !== 'UP') {
    const what = 'keeps this app out of Eureka, since it could only register as UP';
    environment.findings.warnOf(instance.find('initial-status')!, what);
    return undefined;
  }
  const secure = instance.flag('secure-port-enabled');
  const [plainPort, securePort] = ['non-secure-port', 'secure-port'].map((key) =>
    instance.integer(key, 0, LAST_PORT),
  );
  const port =
    (secure ? securePort : plainPort) ??
    Section.under(environment, 'server').integer('port', 0, LAST_PORT);
  instance.accept('non-secure-port-enabled');
  return defined({
    app,
    // Port 0 is Spring's way to ask for a free one.
    port: port || undefined,
    secure,
    ...hostOf(environment, instance),
    instanceId: instance.text('instance-id'),
    vipAddress: instance.text('virtual-host-name') ?? name,
    secureVipAddress: instance.text('secure-virtual-host-name'),
    leaseDuration: seconds(instance, 'lease-expiration-duration-in-seconds'),
    ...linksOf(instance, contextPathOf(environment)),
    metadata: unlessEmpty(Object.fromEntries(instance.entries('metadata-map'))),
  });
}
