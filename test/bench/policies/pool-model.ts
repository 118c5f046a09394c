import type { ModelClock } from './provider-model.js';

export interface PoolSpec {
  size: number;
  /** How long one query holds its connection, in milliseconds. */
  latency: (random: () => number) => number;
  /**
   * What an abort does. Nothing, by default. A `remote` pool is another service's: our request ends,
   * but the query is still served. In an `abortable` one, a query that is still waiting is dropped.
   */
  kind?: 'remote' | 'abortable';
}

/** A connection pool: queries wait for a connection in order. */
export class Pool {
  private busy = 0;
  private readonly waiting = new Set<() => void>();

  constructor(
    private readonly clock: ModelClock,
    private spec: PoolSpec,
  ) {}

  change(changes: Partial<PoolSpec>) {
    this.spec = { ...this.spec, ...changes };
    this.startQueries();
  }

  serve(signal: AbortSignal) {
    return new Promise<void>((finish, reject) => {
      const { kind } = this.spec;
      signal.addEventListener('abort', () => {
        if (kind === 'abortable') this.waiting.delete(finish);
        if (kind !== undefined) reject(signal.reason);
      });
      this.waiting.add(finish);
      this.startQueries();
    });
  }

  private startQueries() {
    for (const finish of this.waiting) {
      if (this.busy >= this.spec.size) return;
      this.waiting.delete(finish);
      const release = () => {
        this.busy--;
        finish();
        this.startQueries();
      };
      this.busy++;
      this.clock.setTimer(
        release,
        this.spec.latency(() => this.clock.random()),
      );
    }
  }
}
