import { isIP } from 'node:net';
import { hostname } from 'node:os';
import type { EurekaOptions, EurekaRegistration } from '../services/eureka/eureka-options.js';
import { isHost } from '../services/eureka/origin.js';
import { parseAddress, BASE_URL } from '../services/instance.js';
import { defined, unlessEmpty } from './defined.js';
import type { Environment } from './environment.js';
import { Section, splitList } from './section.js';

const ZONE = 'service-url.defaultZone';
const LONGEST_INTERVAL = 2_147_483;
const LAST_PORT = 65_535;

function seconds(section: Section, name: string): number | undefined {
  const value = section.integer(name, 1, LONGEST_INTERVAL);
  return value && value * 1000;
}

function link(instance: Section, name: string): string | undefined {
  return instance.text(name) ?? instance.text(`${name}-path`);
}

function hostOf(instance: Section): Pick<EurekaRegistration, 'host' | 'ip'> {
  const ip = instance.read('ip-address', 'an IP address', (text) =>
    isIP(text) ? text : undefined,
  );
  const host = instance.read('hostname', 'a host name', (text) =>
    isHost(text) ? text : undefined,
  );
  const prefersIp = instance.flag('prefer-ip-address');
  if (prefersIp) return { ip };
  return { ip, host: prefersIp === false ? (host ?? hostname()) : host };
}

function registrationOf(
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
  const secure = instance.flag('secure-port-enabled');
  const [plainPort, securePort] = ['non-secure-port', 'secure-port'].map((key) =>
    instance.integer(key, 0, LAST_PORT),
  );
  const port =
    (secure ? securePort : plainPort) ??
    Section.under(environment, 'server').integer('port', 0, LAST_PORT);
  instance.accept('non-secure-port-enabled', 'health-check-url-path', 'status-page-url-path');
  return defined({
    app,
    // Port 0 is Spring's way to ask for a free one.
    port: port || undefined,
    secure,
    ...hostOf(instance),
    instanceId: instance.text('instance-id'),
    vipAddress: instance.text('virtual-host-name') ?? name,
    leaseDuration: seconds(instance, 'lease-expiration-duration-in-seconds'),
    healthCheckUrl: link(instance, 'health-check-url'),
    statusPageUrl: link(instance, 'status-page-url'),
    metadata: unlessEmpty(Object.fromEntries(instance.entries('metadata-map'))),
  });
}

function serversIn(text: string): string[] | undefined {
  const urls = splitList(text);
  return urls.length > 0 && urls.every(parseAddress) ? urls : undefined;
}

export function eurekaOptions(
  environment: Environment,
  mayRegister: boolean,
): EurekaOptions | undefined {
  const client = Section.under(environment, 'eureka.client');
  const instance = Section.under(environment, 'eureka.instance');
  const discovery = Section.under(environment, 'spring.cloud.discovery');
  if (client.flag('enabled') === false || discovery.flag('enabled') === false) return undefined;

  const urls = client.read(ZONE, `a list, between commas, in which each is ${BASE_URL}`, serversIn);
  const registers = client.flag('register-with-eureka') !== false && mayRegister;
  // The registry is fetched only when a service has to be looked up.
  client.accept('fetch-registry');
  if (urls === undefined) {
    for (const section of [client, instance])
      section.warnOfUnused(`Eureka is off without eureka.client.${ZONE}`);
    return undefined;
  }

  const options = defined({
    urls,
    register: registers ? registrationOf(environment, instance) : undefined,
    heartbeatInterval: seconds(instance, 'lease-renewal-interval-in-seconds'),
    refreshInterval: seconds(client, 'registry-fetch-interval-seconds'),
  });
  client.warnOfUnused();
  if (options.register) instance.warnOfUnused();
  return options;
}
