import type { Plan } from '../engine/index.js';
import { optionsFor, type CommandSource } from './declared-options.js';
import type { ManagedCommand } from './managed-command.js';

/** Gives the current plan of a method that shares a command but keeps its own options. */
export function ownPlanOf(source: CommandSource, managed: ManagedCommand): () => Plan {
  let shared: Plan | undefined;
  let own: Plan;
  return () => {
    // Every change to a command's options gives it a new plan.
    if (managed.command.plan !== shared) {
      shared = managed.command.plan;
      own = managed.plan(optionsFor(source, managed.declared));
    }
    return own;
  };
}
