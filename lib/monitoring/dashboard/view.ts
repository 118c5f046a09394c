import type { Latency } from '../../commands/command-stats.js';
import type {
  CommandSnapshot,
  Counts,
  GroupSnapshot,
  LoadSnapshot,
  ServiceSnapshot,
} from '../snapshot/snapshot.js';

type StateChange = CommandSnapshot['changes'][number];

/** What the page shows of a command, on one replica or over all of them. */
export interface CommandRow extends Omit<
  CommandSnapshot,
  'runningLatency' | 'totalLatency' | 'totals' | 'causes' | 'sinceFault' | 'changes'
> {
  readonly latency: Latency;
  /** When it last stopped being closed. */
  readonly opened: StateChange | undefined;
  /** Since its recent errors, its circuit has closed or a run of calls has succeeded. */
  readonly recovered: boolean;
  readonly replicas: { readonly count: number; readonly notClosed: number };
}

export interface ReplicaRow {
  readonly name: string;
  readonly rate: number;
  /** Calls a second. */
  readonly outcomes: Counts;
  readonly notClosed: number;
  /** Unknown for a replica of release 0.1. */
  readonly utilization: number | undefined;
}

export interface Overview {
  /** The admin routes' path from the page's, if they are mounted. */
  readonly admin: string | undefined;
  readonly fleet:
    | { readonly name: string; readonly connected: boolean; readonly replicas: ReplicaRow[] }
    | undefined;
  readonly commands: CommandRow[];
  readonly groups: GroupSnapshot[];
  readonly services: readonly ServiceSnapshot[];
  readonly load: LoadSnapshot;
}

export interface OptionRow {
  readonly path: string;
  readonly value: string;
  /** Present if an operator has changed it. `left` is in milliseconds, if the change ends. */
  readonly change: { readonly original: string; readonly left: number | undefined } | undefined;
}

export interface CommandDetail {
  /** From the same moment as the rest, which the overview's row is not. */
  readonly row: CommandRow;
  readonly totals: Counts;
  readonly causes: Record<string, number>;
  readonly totalLatency: Latency;
  readonly changes: (StateChange & { readonly replica: string })[];
  readonly replicas: { readonly name: string; readonly row: CommandRow }[];
  /** Those of the replica that answers; none if it does not have the command. */
  readonly options: OptionRow[];
}
