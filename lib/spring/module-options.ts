import type { ResilienceOptions } from '../module-options.js';
import type { SharedCommandOptions } from '../options/command-options.js';
import { DEFAULT_TIMEOUT } from '../options/resolve-options.js';
import { eureka } from '../services/eureka/eureka.js';
import { localAddress } from '../services/eureka/origin.js';
import { defined, mergeByName, unlessEmpty } from './defined.js';
import type { Environment } from './environment.js';
import { chosenAddress } from './eureka/address.js';
import { eurekaOptions } from './eureka/discovery.js';
import { readFeign, withFeign } from './feign.js';
import type { Findings } from './findings.js';
import { hystrixOptions } from './hystrix/hystrix-options.js';
import { matchJavaCommand } from './match-command.js';
import type { FamilyOptions } from './resilience4j/instances.js';
import { resilience4jOptions, warnOfLongWaits } from './resilience4j/resilience4j-options.js';
import { ribbonServices } from './ribbon.js';
import { simpleServices } from './simple-discovery.js';
import { warnOfUnmapped } from './unmapped.js';

type Timeout = number | false | undefined;

/** Our default timeout must not cut short a method that waits for a client. It is never lowered. */
function timeoutAround(readTimeout: Timeout, findings: Findings): Timeout {
  if (readTimeout === false)
    findings.note("Feign's default readTimeout", 'turns off the default timeout of every command');
  return readTimeout === false || Number(readTimeout) > DEFAULT_TIMEOUT ? readTimeout : undefined;
}

function warnOfOverlap(older: ResilienceOptions, newer: FamilyOptions, findings: Findings): void {
  const hystrix: Record<string, object | undefined> = {
    default: older.defaults,
    ...older.commands,
  };
  for (const [name, options] of Object.entries({ default: newer.defaults, ...newer.commands })) {
    for (const option of Object.keys(options ?? {}))
      if (option in (hystrix[name] ?? {}))
        findings.note(`${name} (${option})`, "Resilience4j's setting outranks Hystrix's");
  }
}

/** Puts together what each part of Spring Cloud says. It throws if any part has a mistake. */
export function moduleOptions(
  plain: Environment,
  mayRegister: boolean,
  named: readonly string[] | undefined,
): ResilienceOptions {
  const environment = plain.supplying(
    'spring.cloud.client.ip-address',
    () => chosenAddress(plain) ?? localAddress(),
  );
  const { findings } = environment;
  const hystrix = hystrixOptions(environment);
  const resilience4j = resilience4jOptions(environment);
  const feign = readFeign(environment);
  const registry = eurekaOptions(environment, mayRegister);
  warnOfOverlap(hystrix, resilience4j, findings);

  const breakers: SharedCommandOptions = { ...hystrix.defaults, ...resilience4j.defaults };
  const commandTimeout = breakers.timeout as Timeout;
  const timeout = commandTimeout ?? timeoutAround(feign.base.timeout, findings);
  warnOfLongWaits(resilience4j, timeout ?? DEFAULT_TIMEOUT, findings);

  const ribbon = ribbonServices(environment, {
    named,
    commandTimeout: timeout ?? DEFAULT_TIMEOUT,
    hasDiscovery: registry !== undefined,
  });
  const listed = mergeByName([simpleServices(environment), ribbon], (name) => name.toLowerCase());
  const services = withFeign(feign, { services: listed, commandTimeout }, findings);
  warnOfUnmapped(environment);
  findings.mistakes.throwIfAny();

  const commands = mergeByName([hystrix.commands, resilience4j.commands]);
  return defined({
    defaults: unlessEmpty({ ...breakers, timeout }),
    commands,
    groups: hystrix.groups,
    matchCommand: commands && matchJavaCommand,
    services,
    discovery: registry && eureka(registry),
  });
}
