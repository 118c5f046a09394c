import { isHost, originOf } from '../services/eureka/origin.js';
import { BASE_URL, parseAddress } from '../services/instance.js';
import type { ServiceOptions } from '../services/service-options.js';
import type { Environment } from './environment.js';
import { Section } from './section.js';

function urlOf(instance: Section): string | undefined {
  const uri = instance.read('uri', BASE_URL, parseAddress);
  const host = instance.read('host', 'a host name', (text) => (isHost(text) ? text : undefined));
  const port = instance.integer('port', 1, 65_535);
  const secure = instance.flag('secure') ?? false;
  instance.accept('instance-id', 'service-id');
  instance.warnOfUnused();
  return uri?.origin ?? (host && originOf(host, port ?? (secure ? 443 : 80), secure));
}

/** The fixed lists of Spring Cloud's simple discovery client. As there, a URI's path is not used. */
export function simpleServices(environment: Environment): Record<string, ServiceOptions> {
  const root = Section.under(environment, 'spring.cloud.discovery.client.simple');
  const lengthOfName = (path: readonly string[]): number =>
    path.findIndex((at) => /^\d+$/.test(at));
  const services = [...root.children('instances', lengthOfName)].flatMap(([name, list]) => {
    const urls = [...list.children('').values()].flatMap((instance) => urlOf(instance) ?? []);
    list.warnOfUnused('each instance is an item of a list, as in "- uri: http://host:8080"');
    return urls.length > 0 ? [[name, { urls }] as const] : [];
  });
  root.warnOfUnused();
  return Object.fromEntries(services);
}
