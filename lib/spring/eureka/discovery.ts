import type { EurekaOptions } from '../../services/eureka/eureka-options.js';
import { parseAddress, BASE_URL } from '../../services/instance.js';
import { defined } from '../defined.js';
import type { Environment } from '../environment.js';
import { Section, splitList } from '../section.js';
import { instanceSection, registrationOf, seconds } from './registration.js';

const DEFAULT_ZONE = 'defaultZone';
const DEFAULT_REGION = 'us-east-1';

function serversIn(text: string): string[] | undefined {
  const urls = splitList(text);
  return urls.length > 0 && urls.every(parseAddress) ? urls : undefined;
}

/** The servers of the region's zones, the app's own zone first, which is the first one listed. */
function serversOf(client: Section): string[] {
  const inZone = (zone: string): string[] | undefined =>
    client.read(
      `service-url.${zone}`,
      `a list, between commas, in which each is ${BASE_URL}`,
      serversIn,
    );
  const region = client.text('region') ?? DEFAULT_REGION;
  const zones = splitList(client.text(`availability-zones.${region}`) ?? DEFAULT_ZONE);
  if (client.flag('prefer-same-zone-eureka') === false)
    client.decline('prefer-same-zone-eureka', 'the zones are asked in the order of their list');
  return [...new Set(zones.flatMap((zone) => inZone(zone) ?? inZone(DEFAULT_ZONE) ?? []))];
}

export function eurekaOptions(
  environment: Environment,
  mayRegister: boolean,
): EurekaOptions | undefined {
  const client = Section.under(environment, 'eureka.client');
  const instance = instanceSection(environment);
  const cloud = Section.under(environment, 'spring.cloud');
  if (client.flag('enabled') === false || cloud.flag('discovery.enabled') === false)
    return undefined;

  const urls = serversOf(client);
  const registers =
    client.flag('register-with-eureka') !== false &&
    cloud.flag('service-registry.auto-registration.enabled') !== false &&
    mayRegister;
  // The registry is fetched only when a service has to be looked up.
  client.accept('fetch-registry');
  if (urls.length === 0) {
    for (const section of [client, instance])
      section.warnOfUnused(`Eureka is off without eureka.client.service-url.${DEFAULT_ZONE}`);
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
