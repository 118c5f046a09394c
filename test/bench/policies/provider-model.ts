import type { ResilienceService, PolicyOptions } from 'nestjs-breakwater';
import type { Clock } from 'nestjs-breakwater/testing';

export type ModelClock = Pick<Clock, 'now' | 'random' | 'setTimer'>;

export interface ProviderSpec {
  /** Requests that it serves at once without slowing. */
  capacity: number;
  /** The work that one request needs, in milliseconds. */
  latency: (random: () => number) => number;
  /** Past its capacity it shares its time (1), or also loses some to contention (more than 1). */
  contention?: number;
  /** It goes on with a request whose caller has left. */
  ignoresAborts?: boolean;
}

export function logNormal(median: number, sigma: number) {
  return (random: () => number) => {
    const normal = Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
    return median * Math.exp(sigma * normal);
  };
}

/** A dependency in which all requests slow alike once there are more than it has room for. */
export class Provider {
  private readonly jobs = new Set<{ doneAt: number; finish: () => void }>();
  /** The work that a request would have received, had it been there from the start. */
  private progress = 0;
  private updatedAt = 0;
  private speed = 1;
  private timer?: { cancel(): void };

  constructor(
    private readonly clock: ModelClock,
    private spec: ProviderSpec,
  ) {}

  change(changes: Partial<ProviderSpec>) {
    this.update(() => (this.spec = { ...this.spec, ...changes }));
  }

  serve(signal: AbortSignal) {
    return new Promise<void>((finish, reject) => {
      const work = this.spec.latency(() => this.clock.random());
      const job = { doneAt: 0, finish };
      this.update(() => this.jobs.add(Object.assign(job, { doneAt: this.progress + work })));
      signal.addEventListener('abort', () => {
        if (!this.spec.ignoresAborts) this.update(() => this.jobs.delete(job));
        reject(signal.reason);
      });
    });
  }

  private update(change?: () => unknown) {
    const now = this.clock.now();
    this.progress += (now - this.updatedAt) * this.speed;
    this.updatedAt = now;
    change?.();
    let next = Infinity;
    for (const job of this.jobs) {
      if (job.doneAt > this.progress + 1e-6) next = Math.min(next, job.doneAt);
      else if (this.jobs.delete(job)) job.finish();
    }
    this.speed = Math.min(1, this.spec.capacity / this.jobs.size) ** (this.spec.contention ?? 1);
    this.timer?.cancel();
    if (next < Infinity)
      this.timer = this.clock.setTimer(() => this.update(), (next - this.progress) / this.speed);
  }
}

/** Callers who arrive at random, whatever became of those before them. */
export class Traffic {
  answered = 0;
  refused = 0;
  timedOut = 0;
  private timer?: { cancel(): void };

  constructor(
    private readonly clock: ModelClock,
    private readonly resilience: ResilienceService,
    private readonly provider: Pick<Provider, 'serve'>,
    private readonly options: PolicyOptions,
  ) {}

  call() {
    return this.resilience
      .run({ key: 'provider', ...this.options }, ({ signal }) => this.provider.serve(signal))
      .then(
        () => this.answered++,
        (error) => (error.code === 'TIMEOUT' ? this.timedOut++ : this.refused++),
      );
  }

  offer(perSecond: number) {
    this.stop();
    let due = this.clock.now();
    const arrive = () => {
      for (; due <= this.clock.now(); due -= (Math.log(1 - this.clock.random()) * 1000) / perSecond)
        void this.call();
      this.timer = this.clock.setTimer(arrive, due - this.clock.now());
    };
    arrive();
  }

  stop() {
    this.timer?.cancel();
  }

  /** What became of the calls that ended while `pass` let that many seconds go by, per second. */
  async measure(seconds: number, pass: (milliseconds: number) => Promise<unknown>) {
    this.answered = this.refused = this.timedOut = 0;
    await pass(seconds * 1000);
    const { answered, refused, timedOut } = this;
    return {
      answered: answered / seconds,
      refused: refused / seconds,
      timedOut: timedOut / seconds,
    };
  }
}
