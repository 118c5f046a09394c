import type { Plan } from '../engine/index.js';
import {
  NEVER_SHARED,
  optionsFor,
  withoutOptions,
  type CommandSource,
} from './declared-options.js';
import type { ManagedCommand } from './managed-command.js';

/** Gives the current plan of a method, which may share its command but not all of its options. */
export function ownPlanOf(source: CommandSource, managed: ManagedCommand): () => Plan {
  let shared: Plan | undefined;
  let own: Plan;
  return () => {
    // Every change to a command's options gives it a new plan.
    if (managed.command.plan !== shared) {
      shared = managed.command.plan;
      const options = optionsFor(source, managed.declared);
      own = options === managed.declared ? shared : managed.plan(options);
    }
    return own;
  };
}

const plansOfRuns = new WeakMap<Plan, Map<string, Plan>>();

/** The plan of one `run`, if it leaves out a `cache` or `idempotent` that another use of its key gave. */
export function planOfRun(
  managed: ManagedCommand,
  given: { cache?: unknown; idempotent?: unknown },
): (() => Plan) | undefined {
  const {
    command: { plan },
    declared,
  } = managed;
  if ((given.cache || !plan.options.cache) && (given.idempotent || !plan.isMarkedIdempotent))
    return undefined;
  const leftOut = NEVER_SHARED.filter((option) => !given[option]);
  const plans = plansOfRuns.get(plan) ?? new Map<string, Plan>();
  const own =
    plans.get(leftOut.join()) ??
    managed.plan({
      ...declared,
      inherited: withoutOptions(declared.inherited, leftOut),
      own: withoutOptions(declared.own, leftOut),
    });
  plansOfRuns.set(plan, plans.set(leftOut.join(), own));
  return () => own;
}
