import type { Section } from './section.js';

/**
 * A Java interrupt leaves blocking requests running and lets later ones start, while ours aborts
 * both, writes included. So a file can turn `interruptOnTimeout` off, and only code can turn it on.
 */
export function interruptOption(section: Section, name: string): false | undefined {
  const interrupts = section.flag(name);
  if (interrupts) {
    const advice = 'aborting could lose a write, so set interruptOnTimeout in code, on reads only';
    section.decline(name, advice);
  }
  return interrupts === false ? false : undefined;
}
