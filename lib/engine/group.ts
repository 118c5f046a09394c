import { Bulkhead } from './bulkhead/bulkhead.js';
import { Budget } from './retry/budget.js';
import type { BulkheadLimits } from './settings.js';
import { Gauge } from './stats/gauge.js';

/** What the commands of one group share. */
export class Group {
  readonly bulkhead: Bulkhead;
  readonly budget = new Budget();
  /** Bodies that are running, in all partitions and in commands that have no bulkhead too. */
  readonly active = new Gauge();

  constructor(
    readonly name: string,
    public limits: BulkheadLimits,
  ) {
    this.bulkhead = new Bulkhead(limits);
  }

  configure(limits: BulkheadLimits): void {
    this.limits = limits;
    this.bulkhead.configure(limits);
  }
}
