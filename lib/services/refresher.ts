import { AsyncResource } from 'node:async_hooks';
import type { Clock, Timer } from '../engine/index.js';
import type { InstanceSource } from './instance-source.js';
import type { Address } from './instance.js';

/** The least time between lookups that calls ask for. */
const ON_DEMAND_GAP = 1000;

export interface RefreshListener {
  onFound(addresses: Address[]): void;
  onLookupFailed(error: unknown): void;
}

/** Looks a service up again and again, one lookup at a time. */
export class Refresher {
  /** A lookup that a call asks for must not keep that call's context alive. */
  private readonly ownContext = new AsyncResource('ResilientDiscovery');
  private pending: Promise<void> | undefined = undefined;
  private timer: Timer | undefined = undefined;
  private endedAt: number = -Infinity;
  private recheckedAt: number = -Infinity;
  private stopped: boolean = false;

  constructor(
    private readonly source: InstanceSource,
    private readonly interval: number,
    private readonly clock: Clock,
    private readonly listener: RefreshListener,
  ) {}

  /** Looks up ahead of time, unless a lookup has only just ended. It never rejects. */
  hurry(): Promise<void> | undefined {
    return this.clock.now() - this.endedAt < ON_DEMAND_GAP ? this.pending : this.refresh();
  }

  /** Looks up because no listed instance can be reached, however new the list is. It never rejects. */
  recheck(): Promise<void> | undefined {
    if (this.clock.now() - this.recheckedAt < ON_DEMAND_GAP) return this.pending;
    this.recheckedAt = this.clock.now();
    return this.refresh();
  }

  stop(): void {
    this.stopped = true;
    this.timer?.cancel();
    this.source.cancel?.();
  }

  private refresh(): Promise<void> | undefined {
    if (this.stopped) return undefined;
    this.timer?.cancel();
    return (this.pending ??= this.ownContext.runInAsyncScope(() =>
      this.lookUp().then(() => this.scheduleNext()),
    ));
  }

  private async lookUp(): Promise<void> {
    try {
      this.listener.onFound(await this.source.lookup());
    } catch (error) {
      if (!this.stopped) this.listener.onLookupFailed(error);
    }
  }

  private scheduleNext(): void {
    this.pending = undefined;
    this.endedAt = this.clock.now();
    if (this.stopped) return;
    this.timer = this.clock.setBackgroundTimer(() => void this.refresh(), this.interval);
  }
}
