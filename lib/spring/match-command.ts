import { relaxed } from './property.js';

/** What may follow a method's name once its brackets are gone: nothing, or its parameters' types. */
const TYPES = /^(?:$|[A-Z]|boolean|byte|char|double|float|int|long|short)/;

/** `ProductClient#get(String)` becomes `ProductClient.get`. */
export function withoutSignature(name: string): string {
  return name.replace(/\(.*\)$/, '').replace('#', '.');
}

/** OpenFeign names a circuit breaker by a signature without its symbols: `ProductClientgetString`. */
function matchWithoutSymbols(name: string, keys: readonly string[]): string[] {
  const fitting = keys.filter((key) => {
    const start = key.replace('.', '');
    return start !== key && name.startsWith(start) && TYPES.test(name.slice(start.length));
  });
  return fitting.toSorted((a, b) => b.length - a.length).slice(0, 1);
}

/** Javanica names a command by its method alone, and Feign by interface, method and types. */
export function matchJavaCommand(name: string, keys: readonly string[]): string[] {
  const wanted = withoutSignature(name);
  const fits = (key: string, spell: (text: string) => string): boolean =>
    `.${spell(key)}`.endsWith(`.${spell(wanted)}`);
  const exact = keys.filter((key) => fits(key, String));
  if (exact.length > 0) return exact;
  const loose = keys.filter((key) => fits(key, relaxed));
  return loose.length > 0 ? loose : matchWithoutSymbols(name, keys);
}
