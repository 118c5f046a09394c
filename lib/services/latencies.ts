import { NOTABLE_SHARE } from './failure-record.js';
import type { Instance } from './instance.js';

/** An answer is slow if it takes more than twice the peers' median, plus this many ms. */
const MARGIN = 5;
const PEERS_COMPARED = 7;
/** How much of an instance's usual latency its latest answer makes up. */
const SMOOTHING = 0.2;
const LONGEST_AVOIDED = 10_000;

interface Timing {
  usual: number;
  slowInARow: number;
  lastSlowAt: number;
  /** How many times the peers' median its last slow answer took. */
  slowness: number;
  avoidedUntil: number;
}

/** How long one operation takes on each instance. A report is not slow for outlasting a lookup. */
export class Latencies {
  private readonly timings = new Map<Instance, Timing>();
  private anyAvoidedUntil: number = -Infinity;

  /** How many times the cost of a request to this instance is multiplied. */
  slownessOf(instance: Instance, now: number): number {
    if (now >= this.anyAvoidedUntil) return 1;
    const timing = this.timings.get(instance);
    return timing !== undefined && now < timing.avoidedUntil ? timing.slowness : 1;
  }

  /** The median among the others. Those that fail more often set no standard, however fast. */
  usualAmongPeers(instance: Instance): number | undefined {
    const usual: number[] = [];
    const worstShare = instance.record.share + NOTABLE_SHARE;
    for (const [peer, timing] of this.timings) {
      if (peer === instance || peer.isOnProbation || peer.record.share > worstShare) continue;
      if (usual.push(timing.usual) === PEERS_COMPARED) break;
    }
    return usual.sort((a, b) => a - b)[usual.length >> 1];
  }

  /** Returns whether this is the first answer from one of the first two instances to answer. */
  addAnswer(instance: Instance, sentAt: number, now: number): boolean {
    const { size } = this.timings;
    const timing = this.timingOf(instance, now - sentAt);
    timing.usual += (now - sentAt - timing.usual) * SMOOTHING;
    if (!this.addIfSlow(instance, sentAt, now)) {
      timing.slowInARow = 0;
      timing.avoidedUntil = -Infinity;
    }
    return size < 2 && this.timings.size > size;
  }

  /** Also for a request that was given up, such as a hedge's loser: it would have taken longer. */
  addIfSlow(instance: Instance, sentAt: number, now: number): boolean {
    const latency = now - sentAt;
    const usual = latency > MARGIN ? this.usualAmongPeers(instance) : undefined;
    if (usual === undefined || latency <= 2 * usual + MARGIN) return false;
    const timing = this.timingOf(instance, latency);
    // Requests that overlap count once, since one pause, ours or theirs, delays them all.
    if (sentAt < timing.lastSlowAt) return true;
    timing.lastSlowAt = now;
    if (++timing.slowInARow < 2) return true;
    timing.slowness = latency / Math.max(usual, 1);
    const period = Math.min(latency * 5 ** (timing.slowInARow - 1), LONGEST_AVOIDED);
    timing.avoidedUntil = now + period;
    this.anyAvoidedUntil = Math.max(this.anyAvoidedUntil, timing.avoidedUntil);
    return true;
  }

  keepOnly(instances: ReadonlySet<Instance>): void {
    for (const known of this.timings.keys()) if (!instances.has(known)) this.timings.delete(known);
  }

  private timingOf(instance: Instance, usual: number): Timing {
    let timing = this.timings.get(instance);
    if (timing === undefined) {
      timing = {
        usual,
        slowInARow: 0,
        lastSlowAt: -Infinity,
        slowness: 1,
        avoidedUntil: -Infinity,
      };
      this.timings.set(instance, timing);
    }
    return timing;
  }
}
