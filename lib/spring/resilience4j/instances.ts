import type { SharedCommandOptions } from '../../options/command-options.js';
import { suggest } from '../../options/nearest.js';
import { defined } from '../defined.js';
import type { Findings } from '../findings.js';
import type { Section } from '../section.js';

/** Says how the nearest option differs from what Resilience4j does. */
export type Note = (difference: string) => void;

/** One module of Resilience4j, such as `retry`: its keys, and the options that they become. */
export interface Family<Settings> {
  /** Reads what one section says itself. */
  read(section: Section): Settings;
  /** Default: each setting that a section lacks comes from its base. */
  inherit?(base: Settings, own: Settings): Settings;
  /** Takes the settings with all that they inherit and, for an instance, what `default` became. */
  options(settings: Settings, note: Note, defaults?: SharedCommandOptions): SharedCommandOptions;
  /** Why `configs.default` must not reach every command, if it must not. */
  readonly onlyByName?: string;
  /** A config does not inherit from `default`, and serves the instance that has its name. */
  readonly hasStandaloneConfigs?: boolean;
}

export interface FamilyOptions {
  readonly defaults: SharedCommandOptions | undefined;
  readonly commands: Record<string, SharedCommandOptions>;
}

interface Node<Settings> {
  readonly section: Section;
  readonly own: Settings;
  readonly baseConfig: string | undefined;
}

const DEFAULT = 'default';
const MAX_ANCESTORS = 32;
/** They concern events, health pages and stack traces, and change no call. */
const HARMLESS = [
  'eventConsumerBufferSize',
  'registerHealthIndicator',
  'subscribeForEvents',
  'writableStackTraceEnabled',
];

/** Every setting is one part of its key, so the name may have dots, as `Orders.list` has. */
function nodesUnder<Settings extends object>(
  root: Section,
  parent: string,
  family: Family<Settings>,
): [string, Node<Settings>][] {
  return [...root.children(parent, (path) => path.length - 1)].map(([name, section]) => {
    const node = {
      section,
      own: defined(family.read(section)),
      baseConfig: section.text('baseConfig'),
    };
    section.accept(...HARMLESS);
    if (section.flag('allowHealthIndicatorToFail'))
      section.decline('allowHealthIndicatorToFail', 'set critical on the command');
    section.warnOfUnknown();
    return [name, node];
  });
}

/** Resolves `configs`, `baseConfig` and `instances` as Resilience4j does. */
export function readFamily<Settings extends object>(
  root: Section,
  family: Family<Settings>,
  findings: Findings,
): FamilyOptions {
  const configs = new Map(nodesUnder(root, 'configs', family));
  // `backends` is the older name.
  const instances = new Map<string, Node<Settings>>();
  for (const [name, node] of ['backends', 'instances'].flatMap((at) =>
    nodesUnder(root, at, family),
  )) {
    const older = instances.get(name);
    instances.set(
      name,
      older ? { ...older, ...defined(node), own: { ...older.own, ...node.own } } : node,
    );
  }
  root.warnOfUnused();
  const base = configs.get(DEFAULT);

  const inherit = (inherited: Settings, own: Settings): Settings =>
    family.inherit?.(inherited, own) ?? { ...inherited, ...own };
  const settingsOf = (
    node: Node<Settings>,
    implied?: Node<Settings>,
    depth: number = 0,
  ): Settings => {
    const { section, own, baseConfig } = node;
    const parent = baseConfig === undefined ? implied : configs.get(baseConfig);
    const refuse = (cause: string): undefined =>
      findings.refuse(section.find('baseConfig')!, cause);
    if (baseConfig !== undefined && parent === undefined)
      refuse(`names no entry of ${root.prefix}.configs${suggest(baseConfig, [...configs.keys()])}`);
    else if (baseConfig !== undefined && depth > MAX_ANCESTORS)
      refuse('leads to configs that inherit from each other');
    else if (parent !== undefined) {
      const next = family.hasStandaloneConfigs || parent === base ? undefined : base;
      return inherit(settingsOf(parent, next, depth + 1), own);
    }
    return inherit({} as Settings, own);
  };
  const noteOn =
    ({ section }: Node<Settings>): Note =>
    (what) =>
      findings.note(section.prefix, what);

  if (base && family.onlyByName) noteOn(base)(family.onlyByName);
  const defaults =
    base && !family.onlyByName ? family.options(settingsOf(base), noteOn(base)) : undefined;
  const commands = Array.from(instances, ([name, node]) => {
    const namesake = family.hasStandaloneConfigs ? configs.get(name) : undefined;
    const settings = settingsOf(node, namesake ?? base);
    return [name, family.options(settings, noteOn(node), defaults)] as const;
  });

  const inherited = new Set(
    [...configs.values(), ...instances.values()].map((at) => at.baseConfig),
  );
  for (const [name, { section }] of configs) {
    if (name === DEFAULT || inherited.has(name)) continue;
    if (!(family.hasStandaloneConfigs && instances.has(name)))
      findings.note(section.prefix, 'has no effect until an instance names it as its baseConfig');
  }
  return { defaults, commands: Object.fromEntries(commands) };
}
