import type { CircuitState, ForcedState } from '../../engine/index.js';

export type AdminAction = 'force' | 'release' | 'reset' | 'configure' | 'undo' | 'clear';

export interface AdminReply {
  readonly key: string;
  readonly state: CircuitState;
  readonly forced: ForcedState | undefined;
  readonly delivery: 'local' | 'stored' | 'failed';
  /** What was done and how far it reached, for the operator. */
  readonly message: string;
}
