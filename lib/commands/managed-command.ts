import * as v from 'valibot';
import {
  Command,
  evict,
  type CircuitState,
  type EffectiveOptions,
  type Engine,
  type ForcedState,
  type Plan,
} from '../engine/index.js';
import { ResilienceConfigError } from '../errors.js';
import type { PolicyOptions } from '../options/command-options.js';
import { forcedState, policySchema } from '../options/command-schema.js';
import { flatten, without, type FlatOptions } from '../options/flat-options.js';
import { Mistakes, parseOrThrow } from '../options/mistakes.js';
import { resolveOptions } from '../options/resolve-options.js';
import { duration, section } from '../options/schema-parts.js';
import type { CommandHandle, OverrideOptions, Receipt } from './command-handle.js';
import { readStats, type CommandStats } from './command-stats.js';
import type { DeclaredOptions } from './declared-options.js';
import type { Layering } from './layering.js';
import type { ManagedGroup } from './managed-group.js';
import { decidingPath, nested, pathsToUndo } from './option-paths.js';
import { optionsOf, Overrides, type Action, type Patch } from './overrides.js';

const LOCAL: Receipt = { delivery: Promise.resolve('local') };
const overrideSchema = section({ for: duration });

/** Puts a change in force here and takes it to the other replicas. */
export type Relay = (action: Action, lasts: number | undefined) => Receipt;

/** Keeps an engine command's plan in step with its layers of options. */
export class ManagedCommand implements CommandHandle {
  readonly command: Command;
  readonly overrides: Overrides;
  /** For a command that `run` made: the timeout of runs that give none, whatever the first gave. */
  timeoutForRuns: number | false | undefined = undefined;
  /** Set by a fleet. */
  relay: Relay | undefined = undefined;

  constructor(
    readonly key: string,
    public declared: DeclaredOptions,
    readonly managedGroup: ManagedGroup,
    private readonly layering: Layering,
    engine: Engine,
  ) {
    this.overrides = new Overrides(
      engine.clock,
      (patches) => this.usable(patches),
      () => {
        managedGroup.setLive(this, this.overrides.patches);
        this.refresh();
      },
    );
    this.command = new Command(engine, managedGroup.group, this.plan());
    managedGroup.join(this);
    this.apply(this.command.plan);
  }

  get state(): CircuitState {
    return this.command.state;
  }

  get forced(): ForcedState | undefined {
    return this.command.forced;
  }

  get options(): EffectiveOptions {
    return this.command.plan.options;
  }

  force(state: ForcedState | undefined, options?: OverrideOptions): Receipt {
    const checked = parseOrThrow(`${this.key} force()`, v.optional(forcedState), state);
    return this.submit({ kind: 'force', state: checked }, this.lifetime('force', options));
  }

  reset(): Receipt {
    this.command.reset();
    return this.relay?.({ kind: 'reset' }, undefined) ?? LOCAL;
  }

  configure(changes: PolicyOptions, options?: OverrideOptions): Receipt {
    const where = `${this.key} configure()`;
    const layer = parseOrThrow(where, policySchema, changes);
    this.refuseMistakes(where, { ...this.overrides.options, ...flatten(layer) });
    return this.submit({ kind: 'configure', options: layer }, this.lifetime('configure', options));
  }

  undo(option: string): Receipt {
    const where = `${this.key} undo()`;
    const live = this.overrides.options;
    if (!Object.hasOwn(live, option)) {
      throw new ResilienceConfigError([`${where}: ${option} has not been changed`]);
    }
    const paths = pathsToUndo(live, option);
    const rest = without(live, paths);
    this.refuseMistakes(where, rest);
    const receipt = this.submit({ kind: 'undo', paths }, undefined);
    // A 0.1 replica cannot read that, so it is given the value to go back to.
    const restored = this.optionsWith(rest);
    const path = decidingPath(restored, option);
    const { success, output } = v.safeParse(policySchema, nested(path, restored[path]));
    const isStorable = ![restored[path]].flat().some((item) => typeof item === 'function');
    if (success && isStorable) {
      this.relay?.({ kind: 'configure', options: output, standIn: true }, undefined);
    }
    return receipt;
  }

  /** The effective options by path, if these were the only overrides in the group. */
  optionsWith(live: FlatOptions): FlatOptions {
    const { group, named } = this.managedGroup;
    const flat = this.layering.merge(this.declared, named, live);
    const limits = this.managedGroup.limitsWith(live);
    return flatten(resolveOptions(this.key, group.name, flat, limits) as never);
  }

  clearOverrides(): Receipt {
    return this.submit({ kind: 'clear' }, undefined);
  }

  evict(key: string | number): void {
    evict(this.command, key);
  }

  stats(): CommandStats {
    return readStats(this.command);
  }

  refresh(): void {
    this.apply(this.plan());
  }

  private submit(action: Action, lasts: number | undefined): Receipt {
    if (this.relay !== undefined) return this.relay(action, lasts);
    this.overrides.add(action, this.managedGroup.nextChange(), lasts);
    return LOCAL;
  }

  private refuseMistakes(where: string, live: FlatOptions): void {
    const mistakes = new Mistakes();
    for (const what of this.check(live)) mistakes.add(where, what);
    mistakes.throwIfAny();
  }

  private check(live: FlatOptions): string[] {
    return this.layering.check(this.declared, this.managedGroup.named, live);
  }

  /** A change can be wrong here if another replica made it, or if one that it needed has ended. */
  private usable(patches: Patch[]): Patch[] {
    if (this.check(optionsOf(patches)).length === 0) return patches;
    const kept = new Set<Patch>();
    const mistakesWith = (added: Patch): string[] =>
      this.check(optionsOf(patches.filter((patch) => patch === added || kept.has(patch))));
    const fits = (patch: Patch): boolean => !kept.has(patch) && mistakesWith(patch).length === 0;
    for (let next = patches.find(fits); next; next = patches.find(fits)) kept.add(next);
    for (const patch of patches) {
      for (const what of kept.has(patch) ? [] : mistakesWith(patch))
        this.command.warnOnce(
          `override ${patch.at} ${what}`,
          () => `${this.key}: an override is skipped on this replica: ${what}`,
        );
    }
    return patches.filter((patch) => kept.has(patch));
  }

  private lifetime(action: string, options: OverrideOptions | undefined): number | undefined {
    return parseOrThrow(`${this.key} ${action}()`, overrideSchema, options ?? {}).for;
  }

  /** The plan that these options give, under the group's and the operators' changes. */
  plan(declared: DeclaredOptions = this.declared): Plan {
    const { group, named } = this.managedGroup;
    const live: FlatOptions = this.overrides.options;
    const flat = this.layering.merge(declared, named, live);
    return {
      options: resolveOptions(this.key, group.name, flat, group.limits),
      timeoutIsPinned: 'timeout' in live || 'timeout' in declared.keyed,
      isMarkedIdempotent: flat.idempotent === true,
      maxWaitFollowsTimeout: !('bulkhead.maxWait' in flat),
    };
  }

  private apply(plan: Plan): void {
    const { circuitBreaker } = plan.options;
    this.command.apply(
      plan,
      this.overrides.forced ?? (circuitBreaker ? circuitBreaker.force : undefined),
    );
  }
}
