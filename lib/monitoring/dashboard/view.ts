import type { Latency } from '../../commands/command-stats.js';
import type {
  CommandSnapshot,
  Counts,
  GroupSnapshot,
  ServiceSnapshot,
} from '../snapshot/snapshot.js';

type StateChange = CommandSnapshot['changes'][number];

/** What the page shows of a command, on one replica or over all of them. */
export interface CommandRow extends Omit<
  CommandSnapshot,
  'runningLatency' | 'totalLatency' | 'totals' | 'changes'
> {
  readonly latency: Latency;
  /** When it last stopped being closed. */
  readonly opened: StateChange | undefined;
  readonly replicas: { readonly count: number; readonly notClosed: number };
}

export interface ReplicaRow {
  readonly name: string;
  readonly rate: number;
  /** Calls a second. */
  readonly outcomes: Counts;
  readonly notClosed: number;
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
}

export interface OptionRow {
  readonly path: string;
  readonly value: string;
  readonly overridden: boolean;
}

export interface CommandDetail {
  /** From the same moment as the rest, which the overview's row is not. */
  readonly row: CommandRow;
  readonly totals: Counts;
  readonly totalLatency: Latency;
  readonly changes: (StateChange & { readonly replica: string })[];
  readonly replicas: { readonly name: string; readonly row: CommandRow }[];
  /** Those of the replica that answers; none if it does not have the command. */
  readonly options: OptionRow[];
}
