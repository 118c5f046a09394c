import { hasRoomToEject, peersOf, reasonToEject } from './ejection.js';
import { evidenceAgainst } from './failure-record.js';
import { Instance, urlOf, type Address } from './instance.js';
import { Latencies } from './latencies.js';
import { Picker } from './picker.js';

/** How long a request that ended badly counts as load, until the peers' latency is known. */
const FIRST_HOLD = 1000;
/** Bounds memory when command keys are made up at run time. */
const MOST_OPERATIONS = 256;
/** What an SRV weight of 0 counts as: beside real weights, RFC 2782 gives it a very small chance. */
const LEAST_WEIGHT = 0.01;

/** One request to one instance. */
export interface Send {
  readonly instance: Instance;
  readonly latencies: Latencies;
  /** Requests are numbered in the order in which they were sent. */
  readonly number: number;
  readonly sentAt: number;
}

/** Chooses among the instances of one service, and learns from each result. */
export class Balancer {
  instances: readonly Instance[] = [];
  private readonly picker = new Picker();
  private readonly operations = new Map<string, Latencies>();
  private sent: number = 0;
  /** How many requests had been sent when an instance last answered. */
  private sentAtLastAnswer: number = 0;

  /** Instances that stay keep their record and their turn. Those that join them are eased in. */
  update(addresses: readonly Address[], now: number): void {
    const known = new Map(this.instances.map((instance) => [urlOf(instance.address), instance]));
    const distinct = new Map(addresses.map((address) => [urlOf(address), address]));
    const rampFrom = [...distinct.keys()].some((url) => known.has(url)) ? now : -Infinity;
    const largest = new Map<number | undefined, number>();
    for (const { priority, weight } of distinct.values())
      largest.set(priority, Math.max(largest.get(priority) ?? LEAST_WEIGHT, weight ?? 0));

    // DNS shuffles its answers, so those that stay keep their order.
    const urls = new Set([...known.keys(), ...distinct.keys()].filter((url) => distinct.has(url)));
    this.instances = [...urls].map((url) => {
      const address = distinct.get(url)!;
      const instance = known.get(url) ?? new Instance(address, rampFrom);
      instance.address = address;
      instance.weight = (address.weight || LEAST_WEIGHT) / largest.get(address.priority)!;
      return instance;
    });
    this.picker.update(this.instances);
    const present = new Set(this.instances);
    for (const latencies of this.operations.values()) latencies.keepOnly(present);
  }

  latenciesOf(operation: string): Latencies {
    const { operations } = this;
    let latencies = operations.get(operation);
    if (latencies === undefined) {
      if (operations.size === MOST_OPERATIONS) operations.delete(operations.keys().next().value!);
      operations.set(operation, (latencies = new Latencies()));
    }
    return latencies;
  }

  /** The best instance. One that is in `used` is chosen only over one that is out of service. */
  pickFirst(now: number, latencies: Latencies, used?: ReadonlySet<Instance>): Instance | undefined {
    const best = this.picker.pick(now, latencies, used);
    if (!used?.size || best?.standing(now) === 'in service') return best;
    return this.picker.pick(now, latencies, undefined);
  }

  /** The best instance not yet tried, be it an ejected one: in a rollout, that is the one that is back. */
  pick(now: number, latencies: Latencies, tried: ReadonlySet<Instance>): Instance | undefined {
    return this.picker.pick(now, latencies, tried);
  }

  /** Follow it with `end`, and then with what came of the request, if that says anything. */
  begin(instance: Instance, latencies: Latencies, now: number): Send {
    instance.inFlight++;
    return { instance, latencies, number: ++this.sent, sentAt: now };
  }

  end({ instance }: Send, now: number): void {
    instance.inFlight--;
    instance.traffic.addRequest(now);
  }

  /** A 4xx shows that the instance is there, but not how long the work takes. */
  recordAnswer(send: Send, status: number, now: number): void {
    const { instance, latencies, sentAt } = send;
    instance.traffic.addAnswer(now - sentAt);
    if (send.number <= instance.judgedAfter) return;
    this.sentAtLastAnswer = this.sent;
    instance.noteAnswer(now);
    if (instance.evidence > 0 && instance.isPenalized(now))
      instance.evidence = evidenceAgainst(instance.record, peersOf(instance, this.instances));
    if (status >= 400) this.hold(send, now);
    else if (latencies.addAnswer(instance, sentAt, now))
      // What was held for want of a latency to go by can now be let go.
      for (const peer of this.instances)
        if (peer !== instance) peer.releaseBy(now + 2 * (now - sentAt));
  }

  /**
   * Returns whether the failure ejects the instance.
   * @param replied It answered, if only with an error.
   */
  recordFailure(send: Send, cause: string, replied: boolean, now: number): boolean {
    const { instance } = send;
    instance.traffic.addFailure();
    instance.lastFailure = cause;
    this.hold(send, now);
    if (send.number <= instance.judgedAfter) return false;
    instance.noteFailure(send.number, now);

    // When all fail, the fault lies with the request or with something that they share.
    if (this.instances.every(({ failuresInARow }) => failuresInARow > 0)) {
      for (const each of this.instances) each.pardon();
      return false;
    }
    const peers = peersOf(instance, this.instances);
    instance.evidence = evidenceAgainst(instance.record, peers);
    instance.penalize(now);

    // Unless a peer has answered since a streak began, its own failures may be yet to arrive.
    const isTooEarly = instance.failuresInARow > 1 && this.sentAtLastAnswer < instance.failingSince;
    if (isTooEarly || instance.isEjected(now)) return false;
    const reason = instance.isOnProbation ? 'consecutive-failures' : reasonToEject(instance, peers);
    if (reason === undefined || (replied && !hasRoomToEject(this.instances, now))) return false;
    instance.eject(reason, now);
    instance.judgedAfter = this.sent;
    return true;
  }

  /** Counts a request as load for twice as long as the peers take, since it did none of the work. */
  hold({ instance, latencies, sentAt }: Send, now: number): void {
    const usual = latencies.usualAmongPeers(instance);
    const until = sentAt + (usual === undefined ? FIRST_HOLD : 2 * usual);
    if (until > now) instance.hold(until);
  }
}
