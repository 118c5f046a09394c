import { Injectable } from '@nestjs/common';
import { performance, type EventLoopUtilization } from 'node:perf_hooks';
import { PRIORITIES, type PriorityName } from '../../engine/index.js';

const SHORTEST_SAMPLE = 500;

export type CountsByPriority = Record<PriorityName, number>;

/** How busy this process is, and what the shedder has done since the start. */
export interface InboundStats {
  /** The share of recent time for which the event loop was busy, from 0 to 1. */
  load: number;
  /** Whether `inbound.shed` is on. Without it the figures below stay at zero. */
  shedEnabled: boolean;
  /** HTTP requests that are waiting to begin. */
  parked: number;
  served: CountsByPriority;
  shed: CountsByPriority;
}

function zeros(): CountsByPriority {
  return Object.fromEntries(PRIORITIES.map((priority) => [priority, 0])) as CountsByPriority;
}

/** The shedder writes these figures, and monitoring reads them. */
@Injectable()
export class InboundLoad {
  shedEnabled: boolean = false;
  parked: number = 0;
  readonly served: CountsByPriority = zeros();
  readonly shed: CountsByPriority = zeros();
  private sampleStart: EventLoopUtilization = performance.eventLoopUtilization();
  private utilization: number | undefined = undefined;

  stats(): InboundStats {
    const { shedEnabled, parked, served, shed } = this;
    return { load: this.load(), shedEnabled, parked, served: { ...served }, shed: { ...shed } };
  }

  /** Measured from one reading to the next, so that an app which nobody watches needs no timer. */
  private load(): number {
    const now = performance.eventLoopUtilization();
    const { idle, active, utilization } = performance.eventLoopUtilization(now, this.sampleStart);
    if (idle + active >= SHORTEST_SAMPLE) {
      this.sampleStart = now;
      this.utilization = utilization;
    }
    // The utilization is NaN until the event loop has started.
    return this.utilization ?? (utilization || 0);
  }
}
