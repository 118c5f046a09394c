import type { CircuitState } from '../../engine/breaker/circuit-breaker.js';
import type { ForcedState } from '../../engine/settings.js';

export type AdminAction = 'force' | 'release' | 'reset' | 'configure' | 'clear';

export interface AdminReply {
  readonly key: string;
  readonly state: CircuitState;
  readonly forced: ForcedState | undefined;
  readonly delivery: 'local' | 'stored' | 'failed';
  /** What was done and how far it reached, for the operator. */
  readonly message: string;
}
