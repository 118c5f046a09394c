import { relaxed } from '../property.js';

/** `ProductClient#get(String)` becomes `ProductClient.get`. */
export function withoutSignature(name: string): string {
  return name.replace(/\(.*\)$/, '').replace('#', '.');
}

/** Javanica names a command by its method alone, and Feign by interface, method and types. */
export function matchJavaCommand(name: string, keys: readonly string[]): string[] {
  const wanted = withoutSignature(name);
  const fits = (key: string, spell: (text: string) => string): boolean =>
    `.${spell(key)}`.endsWith(`.${spell(wanted)}`);
  const exact = keys.filter((key) => fits(key, String));
  return exact.length > 0 ? exact : keys.filter((key) => fits(key, relaxed));
}
