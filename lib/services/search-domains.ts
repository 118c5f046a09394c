import { readFile } from 'node:fs/promises';

/**
 * The full names to try for a name, in the order of resolv.conf(5). Node applies search domains
 * only in `dns.lookup`, which knows neither SRV records nor other servers.
 */
export async function namesToTry(name: string): Promise<string[]> {
  if (name.endsWith('.')) return [name];
  // Windows has no such file.
  const file = await readFile('/etc/resolv.conf', 'utf8').catch(() => '');
  const valuesOf = (keyword: RegExp): string[] => [...file.matchAll(keyword)].map(([, v]) => v!);
  const { LOCALDOMAIN, RES_OPTIONS = '' } = process.env;

  const search = LOCALDOMAIN ?? valuesOf(/^(?:search|domain)[ \t]([^#;\n]*)/gm).at(-1) ?? '';
  const options = [...valuesOf(/^options[ \t]([^#;\n]*)/gm), RES_OPTIONS].join(' ');
  const ndots = Number([...options.matchAll(/\bndots:(\d+)/g)].at(-1)?.[1] ?? 1);

  const qualified = (search.match(/[^\s.]\S*/g) ?? []).map((domain) => `${name}.${domain}`);
  return name.split('.').length > ndots ? [name, ...qualified] : [...qualified, name];
}
