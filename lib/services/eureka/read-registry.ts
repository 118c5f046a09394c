import { requireSuccess } from './eureka-servers.js';
import type { EurekaReply } from './exchange.js';
import { isHost, isPort, originOf } from './origin.js';

type Fields = Partial<Record<string, unknown>>;

/** Base URLs by virtual address, in upper case. A service with no instance up has an empty set. */
export type Registry = ReadonlyMap<string, ReadonlySet<string>>;

/** Old servers write a list of one as the item itself. */
function listOf(value: unknown): Fields[] {
  return [value].flat().filter((item): item is Fields => typeof item === 'object' && item !== null);
}

function enabledPort(field: unknown, enabledByDefault: boolean): number | undefined {
  const [{ $: port, '@enabled': enabled = enabledByDefault } = { $: field } as Fields] =
    listOf(field);
  return (enabled === true || enabled === 'true') && isPort(Number(port))
    ? Number(port)
    : undefined;
}

function isUp({ status, overriddenStatus, overriddenstatus }: Fields): boolean {
  const override = overriddenStatus ?? overriddenstatus;
  return status === 'UP' && override !== 'OUT_OF_SERVICE' && override !== 'DOWN';
}

function urlOf({ hostName, ipAddr, port, securePort }: Fields): string | undefined {
  const host = [hostName, ipAddr].find(isHost);
  const secure = enabledPort(securePort, false);
  const chosen = secure ?? enabledPort(port, true);
  return host && chosen ? originOf(host, chosen, secure !== undefined) : undefined;
}

function namesOf({ vipAddress, secureVipAddress }: Fields): string[] {
  return [vipAddress, secureVipAddress]
    .flatMap((names) => (typeof names === 'string' ? names.split(',') : []))
    .map((name) => name.trim().toUpperCase());
}

function applicationsIn(text: string): Fields | undefined {
  try {
    return listOf((JSON.parse(text) as Fields).applications)[0];
  } catch {
    return undefined;
  }
}

/** One instance that makes no sense is left out; it does not cost callers the others. */
export function readRegistry(reply: EurekaReply): Registry {
  requireSuccess(reply);
  const applications = applicationsIn(reply.text);
  if (applications === undefined) throw new Error('the reply is not a registry in JSON');

  const registry = new Map<string, Set<string>>();
  for (const instance of listOf(applications.application).flatMap((app) => listOf(app.instance))) {
    const url = urlOf(instance);
    if (url === undefined) continue;
    for (const name of namesOf(instance)) {
      const urls = registry.get(name) ?? new Set<string>();
      registry.set(name, isUp(instance) ? urls.add(url) : urls);
    }
  }
  return registry;
}
