import type { Engine } from '../engine/index.js';
import { ResilienceConfigError } from '../errors.js';
import { flatten, merge, type FlatOptions } from '../options/flat-options.js';
import { Mistakes } from '../options/mistakes.js';
import type { ModuleSettings } from '../options/module-settings.js';
import { suggest } from '../options/nearest.js';
import { declareOptions, type CommandSource, type DeclaredOptions } from './declared-options.js';
import { Layering, skipsInheritedCache } from './layering.js';
import { ManagedCommand } from './managed-command.js';
import { ManagedGroup } from './managed-group.js';

const MAX_COMMANDS = 10_000;

/** All the commands and groups of one application. */
export class CommandRegistry {
  readonly layering: Layering;
  private readonly commands = new Map<string, ManagedCommand>();
  private readonly managedGroups = new Map<string, ManagedGroup>();
  private readonly keyed = new Map<string, FlatOptions>();
  private readonly unmatched = new Set<string>();
  private readonly listeners: ((command: ManagedCommand) => void)[] = [];

  constructor(
    readonly engine: Engine,
    private readonly settings: ModuleSettings,
  ) {
    this.layering = new Layering(
      flatten(settings.defaults),
      settings.allowChaos,
      settings.hasRequestScope,
      settings.matchCommand !== undefined,
    );
    for (const [name, layer] of settings.commands) {
      this.keyed.set(name, flatten(layer));
      this.unmatched.add(name);
    }
  }

  find(key: string): ManagedCommand | undefined {
    return this.commands.get(key);
  }

  get(key: string): ManagedCommand {
    const command = this.commands.get(key);
    if (command !== undefined) return command;
    throw new Error(
      `There is no command "${key}"${suggest(String(key), [...this.commands.keys()])}`,
    );
  }

  all(): ManagedCommand[] {
    return [...this.commands.values()];
  }

  groups(): ManagedGroup[] {
    return [...this.managedGroups.values()];
  }

  /** Calls the listener for every command, now and as new ones are made. */
  forEachCommand(listener: (command: ManagedCommand) => void): void {
    this.listeners.push(listener);
    this.commands.forEach((command) => listener(command));
  }

  /** What the module's `commands` says about a key. */
  keyedOptions(key: string): FlatOptions {
    return this.keyed.get(key) ?? {};
  }

  /** Lets the module's `matchCommand` find the keys that other names in `commands` stand for. */
  matchNames(keys: readonly string[], mistakes: Mistakes): void {
    const { matchCommand } = this.settings;
    if (matchCommand === undefined) return;
    const exact = new Set(keys);
    for (const name of this.unmatched) {
      const [key, ...others] = exact.has(name) ? [] : matchCommand(name, keys);
      if (key === undefined) continue;
      if (others.length > 0)
        mistakes.add(
          `commands["${name}"]`,
          `fits several commands: ${[key, ...others].join(', ')}`,
        );
      this.keyed.set(key, { ...this.keyedOptions(name), ...this.keyedOptions(key) });
      this.unmatched.delete(name);
    }
  }

  /** At boot: notes the mistakes and carries on, so that all of them are found. */
  declare(key: string, sources: readonly CommandSource[], mistakes: Mistakes): ManagedCommand {
    return this.prepare(key, sources, mistakes)();
  }

  /** After the boot: throws, and changes nothing, if there is a mistake. */
  declareOrThrow(key: string, source: CommandSource): ManagedCommand {
    if (this.commands.size >= MAX_COMMANDS && !this.commands.has(key)) {
      const what = `there are already ${MAX_COMMANDS} commands; keep ids out of keys, and see partitionBy`;
      throw new ResilienceConfigError([`${source.name}: ${what}`]);
    }
    const mistakes = new Mistakes();
    const commit = this.prepare(key, [source], mistakes);
    mistakes.throwIfAny();
    return commit();
  }

  /** Only warnings, since commands can be made later. */
  warnOfUnmatchedNames(): void {
    const warn = (option: string, name: string, known: Map<string, unknown>): void => {
      if (known.has(name)) return;
      this.engine.log.warn(
        `${option}["${name}"] matches nothing yet${suggest(name, [...known.keys()])}`,
      );
    };
    for (const name of this.unmatched) warn('commands', name, this.commands);
    for (const name of this.settings.groups.keys()) warn('groups', name, this.managedGroups);
  }

  /** One line for all of them, so that a `cache` that does nothing is no surprise. */
  warnOfSkippedCaches(): void {
    const names = this.all().flatMap(({ declared }) =>
      declared.sources
        .filter((source) => skipsInheritedCache(source, declared))
        .map(({ name }) => name),
    );
    if (names.length === 0) return;
    this.engine.log.warn(
      `An inherited cache is off for ${names.join(', ')}: only GET and HEAD methods and GraphQL queries inherit one. Set cache on each of these methods: true if it only reads, or else false`,
    );
  }

  close(): void {
    for (const command of this.commands.values()) command.overrides.stopTimers();
    this.engine.watchdog.stopIfIdle();
  }

  private prepare(
    key: string,
    added: readonly CommandSource[],
    mistakes: Mistakes,
  ): () => ManagedCommand {
    const existing = this.commands.get(key);
    const sources = [...(existing?.declared.sources ?? []), ...added];
    const declared = declareOptions(key, sources, this.keyedOptions(key), mistakes);
    const explicit = merge([declared.inherited, declared.own, declared.keyed]);
    const group = this.groupNamed(
      (explicit.group ?? this.layering.defaults.group ?? key) as string,
    );
    if (existing !== undefined && existing.managedGroup !== group) {
      mistakes.add(
        declared.name,
        `group conflicts: "${key}" is already running in "${existing.options.group}"`,
      );
    }
    group.check(declared.name, explicit, mistakes);
    for (const what of this.layering.check(declared, group.named, {}))
      mistakes.add(declared.name, what);

    return () => {
      this.managedGroups.set(group.group.name, group);
      group.claim(declared.name, explicit);
      if (existing === undefined) return this.create(key, declared, group);
      existing.declared = declared;
      existing.refresh();
      return existing;
    };
  }

  private create(key: string, declared: DeclaredOptions, group: ManagedGroup): ManagedCommand {
    const command = new ManagedCommand(key, declared, group, this.layering, this.engine);
    this.commands.set(key, command);
    for (const listener of this.listeners) listener(command);
    return command;
  }

  private groupNamed(name: string): ManagedGroup {
    return (
      this.managedGroups.get(name) ??
      new ManagedGroup(name, this.layering.defaults, flatten(this.settings.groups.get(name)))
    );
  }
}
