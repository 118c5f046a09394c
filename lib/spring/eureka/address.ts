import { localAddress, localAddresses } from '../../services/eureka/origin.js';
import type { Environment } from '../environment.js';
import { Section, splitList } from '../section.js';

const SITE_LOCAL = /^(10|172\.(1[6-9]|2\d|3[01])|192\.168)\./;

function patterns(section: Section, name: string, anchor: (pattern: string) => string): RegExp[] {
  const compile = (text: string): RegExp[] | undefined => {
    try {
      return splitList(text).map((pattern) => new RegExp(anchor(pattern)));
    } catch {
      return undefined;
    }
  };
  return section.read(name, 'regular expressions, between commas', compile) ?? [];
}

/** The address that `spring.cloud.inetutils` picks, if the configuration sets it. */
export function chosenAddress(environment: Environment): string | undefined {
  const section = Section.under(environment, 'spring.cloud.inetutils');
  const whole = (pattern: string): string => `^(?:${pattern})$`;
  const ignored = patterns(section, 'ignored-interfaces', whole);
  // Each is a regular expression or the beginning of an address.
  const networks = patterns(section, 'preferred-networks', (text) =>
    /^[\d.]+$/.test(text) ? `^${text.replaceAll('.', '\\.')}` : whole(text),
  );
  const preferred = section.flag('use-only-site-local-interfaces') ? [SITE_LOCAL] : networks;
  if (ignored.length === 0 && preferred.length === 0) return undefined;

  const chosen = localAddresses().find(
    ({ name, address }) =>
      !ignored.some((pattern) => pattern.test(name)) &&
      (preferred.length === 0 || preferred.some((pattern) => pattern.test(address))),
  );
  if (chosen === undefined)
    environment.findings.note(
      section.prefix,
      `no address of this machine fits; the default is ${localAddress()}`,
    );
  return chosen?.address;
}
