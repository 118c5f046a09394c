import type { Environment } from '../environment.js';
import { relaxed } from '../property.js';
import { Section } from '../section.js';
import { isGlobalKey, parseNamedKey, suggestKey, type Family } from './known-keys.js';

export type HystrixSections = Record<Family, Map<string, Section>>;

/** Sorts the keys under `hystrix.` by family and name, and refuses those that Hystrix lacks. */
export function hystrixSections(environment: Environment): HystrixSections {
  const { findings } = environment;
  const sections: HystrixSections = {
    command: new Map(),
    threadpool: new Map(),
    collapser: new Map(),
  };
  const sectionFor = (family: Family, name: string): Section => {
    const section =
      sections[family].get(name) ?? new Section(environment, `hystrix.${family}.${name}`);
    sections[family].set(name, section);
    return section;
  };
  sectionFor('command', 'default');
  sectionFor('threadpool', 'default');

  for (const property of environment.properties) {
    const [root = '', ...path] = property.path;
    if (relaxed(root) !== 'hystrix') continue;
    const key = parseNamedKey(path);
    if (key !== undefined) sectionFor(key.family, key.name).set(key.setting.split('.'), property);
    else if (property.value === null) continue;
    else if (isGlobalKey(path)) findings.warnOf(property, 'has no effect here');
    else findings.refuse(property, `is not a Hystrix key${suggestKey(path)}`);
  }
  return sections;
}
