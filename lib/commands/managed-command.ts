import * as v from 'valibot';
import type { CircuitState } from '../engine/breaker/circuit-breaker.js';
import { evict } from '../engine/cache-place.js';
import { Command } from '../engine/command.js';
import type { Engine } from '../engine/engine.js';
import type { EffectiveOptions, ForcedState, Plan } from '../engine/settings.js';
import type { PolicyOptions } from '../options/command-options.js';
import { forcedState, policySchema } from '../options/command-schema.js';
import { flatten, type FlatOptions } from '../options/flat-options.js';
import { Mistakes, parseOrThrow } from '../options/mistakes.js';
import { resolveOptions } from '../options/resolve-options.js';
import { duration, section } from '../options/schema-parts.js';
import type { CommandHandle, OverrideOptions, Receipt } from './command-handle.js';
import { readStats, type CommandStats } from './command-stats.js';
import type { DeclaredOptions } from './declared-options.js';
import type { Layering } from './layering.js';
import type { ManagedGroup } from './managed-group.js';
import { Overrides } from './overrides.js';

const LOCAL: Receipt = { delivery: Promise.resolve('local') };
const overrideSchema = section({ for: duration });

/** Keeps an engine command's plan in step with its layers of options. */
export class ManagedCommand implements CommandHandle {
  readonly command: Command;
  readonly overrides: Overrides;
  /** For a command that `run` made: the timeout of runs that give none, whatever the first gave. */
  timeoutForRuns: number | false | undefined = undefined;

  constructor(
    readonly key: string,
    public declared: DeclaredOptions,
    readonly managedGroup: ManagedGroup,
    private readonly layering: Layering,
    engine: Engine,
  ) {
    this.overrides = new Overrides(engine.clock, () => {
      managedGroup.setLive(this, this.overrides.options);
      this.refresh();
    });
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
    this.overrides.force(checked, this.lifetime('force', options));
    return LOCAL;
  }

  reset(): void {
    this.command.reset();
  }

  configure(changes: PolicyOptions, options?: OverrideOptions): Receipt {
    const where = `${this.key} configure()`;
    const flat = flatten(parseOrThrow(where, policySchema, changes));
    const mistakes = new Mistakes();
    const live = { ...this.overrides.options, ...flat };
    for (const what of this.layering.check(this.declared, this.managedGroup.named, live))
      mistakes.add(where, what);
    mistakes.throwIfAny();
    this.overrides.configure(flat, this.lifetime('configure', options));
    return LOCAL;
  }

  clearOverrides(): Receipt {
    this.overrides.clear();
    return LOCAL;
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

  private lifetime(action: string, options: OverrideOptions | undefined): number | undefined {
    return parseOrThrow(`${this.key} ${action}()`, overrideSchema, options ?? {}).for;
  }

  private plan(): Plan {
    const { group, named } = this.managedGroup;
    const live: FlatOptions = this.overrides.options;
    const flat = this.layering.merge(this.declared, named, live);
    return {
      options: resolveOptions(this.key, group.name, flat, group.limits),
      timeoutIsPinned: 'timeout' in live || 'timeout' in this.declared.keyed,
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
