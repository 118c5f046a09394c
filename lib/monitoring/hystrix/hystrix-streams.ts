import { Injectable, type OnModuleDestroy } from '@nestjs/common';
import { Clock } from '../../engine/index.js';
import { FleetView, type ReplicaSnapshot } from '../snapshot/fleet-view.js';
import { mergeReplicas } from '../snapshot/merge.js';
import { Broadcast } from './broadcast.js';
import { hystrixEvents } from './hystrix-events.js';

@Injectable()
export class HystrixStreams implements OnModuleDestroy {
  readonly own: Broadcast;
  readonly fleet: Broadcast;

  constructor(view: FleetView, clock: Clock) {
    const broadcast = (read: () => ReplicaSnapshot[]): Broadcast =>
      new Broadcast(clock, () => hystrixEvents(mergeReplicas(read()), clock.wallTime()));
    this.own = broadcast(() => [view.own()]);
    this.fleet = broadcast(() => view.read());
  }

  /** Before the server closes, since it waits for open responses. */
  onModuleDestroy(): void {
    this.own.close();
    this.fleet.close();
  }
}
