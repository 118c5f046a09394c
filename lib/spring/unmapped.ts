import type { Environment } from './environment.js';
import { Section } from './section.js';

/** Other parts of Spring that shape calls, and what takes their place. */
const UNMAPPED = {
  'spring.cloud.loadbalancer': 'see failover and retry in services',
  'spring.http.client': 'set timeout on the command',
  'spring.http.clients': 'set timeout on the command',
  'spring.http.serviceclient': 'set it in services',
  'niws.loadbalancer': 'the balancer decides when to eject an instance',
};

export function warnOfUnmapped(environment: Environment): void {
  for (const [prefix, advice] of Object.entries(UNMAPPED))
    Section.under(environment, prefix).warnOfUnused(advice);
  Section.under(environment, 'spring.config').decline(
    'import',
    'pass each file to loadSpringConfig()',
  );
}
