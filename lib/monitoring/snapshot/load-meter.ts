import { PRIORITIES } from '../../engine/index.js';
import type { InboundStats } from '../../nest/inbound/inbound-load.js';
import type { LoadSnapshot } from './snapshot.js';

/** Longer than a page waits for an answer, so that a viewer always has an earlier reading. */
const RATE_WINDOW = 7000;
const SHORTEST_GAP = 500;

interface Reading {
  readonly at: number;
  readonly stats: InboundStats;
}

/** Turns the shedder's totals into rates, between readings, so that requests pay nothing for them. */
export class LoadMeter {
  /** Oldest first. */
  private readings: Reading[] = [];

  describe(stats: InboundStats, now: number): LoadSnapshot {
    this.readings = this.readings.filter(({ at }) => now - at <= RATE_WINDOW);
    const earlier = this.readings.find(({ at }) => now - at >= SHORTEST_GAP);
    if (now - (this.readings.at(-1)?.at ?? -Infinity) >= SHORTEST_GAP) {
      this.readings.push({ at: now, stats });
    }
    const priorities = PRIORITIES.map((priority) => {
      const rateOf = (count: 'served' | 'shed'): number | undefined =>
        earlier &&
        ((stats[count][priority] - earlier.stats[count][priority]) * 1000) / (now - earlier.at);
      return {
        name: priority,
        served: stats.served[priority],
        shed: stats.shed[priority],
        servedRate: rateOf('served'),
        shedRate: rateOf('shed'),
      };
    });
    return {
      utilization: stats.load,
      waiting: stats.parked,
      priorities: stats.shedEnabled ? priorities : [],
    };
  }
}
