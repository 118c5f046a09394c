import { ServiceUnavailableException } from '@nestjs/common';
import type { ServerResponse } from 'node:http';
import type { Clock, Timer } from '../../engine/index.js';
import { takeOver, type PlatformResponse } from '../platform.js';

const INTERVAL = 500;
const MAX_VIEWERS = 100;
const HEADERS = {
  'content-type': 'text/event-stream;charset=UTF-8',
  'cache-control': 'no-cache, no-store, max-age=0, must-revalidate',
  pragma: 'no-cache',
  'x-accel-buffering': 'no',
};

/** Compression middleware adds `flush`, and holds events back without it. */
type Viewer = ServerResponse & { flush?(): void };

/** Sends the same bytes to every viewer twice a second, and does nothing while there is none. */
export class Broadcast {
  private readonly viewers = new Set<Viewer>();
  private round: Buffer | undefined = undefined;
  private timer: Timer | undefined = undefined;
  private closed: boolean = false;

  constructor(
    private readonly clock: Clock,
    private readonly render: () => string,
  ) {}

  attach(response: PlatformResponse): void {
    if (this.closed) throw new ServiceUnavailableException('The app is shutting down');
    if (this.viewers.size >= MAX_VIEWERS) {
      throw new ServiceUnavailableException(`The stream already has ${MAX_VIEWERS} viewers`);
    }
    const viewer = takeOver(response, HEADERS);
    // One that left while a guard was at work will not say so again, and HEAD gets no body.
    if (viewer.destroyed || viewer.req.method === 'HEAD') return void viewer.end();
    this.viewers.add(viewer);
    viewer.once('close', () => this.detach(viewer));
    if (this.round === undefined) this.tick();
    else this.write(viewer, this.round);
  }

  close(): void {
    this.closed = true;
    for (const viewer of this.viewers) {
      this.detach(viewer);
      viewer.end();
      // Ending alone would wait for a viewer that has stopped reading.
      viewer.destroy();
    }
  }

  private tick(): void {
    const round = (this.round = Buffer.from(this.render()));
    for (const viewer of this.viewers) this.write(viewer, round);
    this.timer = this.clock.setBackgroundTimer(() => this.tick(), INTERVAL);
  }

  /** A slow viewer misses whole rounds, so at most one waits in memory. */
  private write(viewer: Viewer, round: Buffer): void {
    if (viewer.writableNeedDrain) return;
    viewer.write(round);
    viewer.flush?.();
  }

  private detach(viewer: Viewer): void {
    this.viewers.delete(viewer);
    if (this.viewers.size > 0) return;
    this.timer?.cancel();
    this.round = undefined;
  }
}
