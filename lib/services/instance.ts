import { unescape } from 'node:querystring';
import { FailureRecord } from './failure-record.js';
import type { EjectionReason, InstanceState, InstanceStatus } from './instance-status.js';
import { Traffic } from './traffic.js';

/** Fewer failures than this eject nobody. */
const FAILURES_TO_EJECT = 3;
const FIRST_EJECTION = 10_000;
/** With `RAMP`, it gives an instance that has healed its whole share within 30 s. */
const LATER_EJECTION = 15_000;
const RAMP = 10_000;
const FIRST_SHARE = 0.1;
/** How long failures in a row cost an instance its share. */
const STREAK_PENALTY = 500;
const STREAK_WEIGHT = 3;
/** How long evidence against an instance does, from its last failure. */
const EVIDENCE_PENALTY = 10_000;
/** Evidence this weak is common among equals. */
const HARMLESS_EVIDENCE = 1.5;
/** What failures leave of a share at the least, so that recovery is noticed. */
const LEAST_SHARE = 1 / 128;
const LEAST_FLAKY_SHARE = 1 / 16;
const MOST_HELD = 4096;

/** Where an instance listens. */
export interface Address {
  readonly origin: string;
  /** Empty, or a path with no slash at its end. */
  readonly basePath: string;
  /** The `Host` header, when `origin` holds an IP address that DNS gave for this name. */
  readonly host?: string;
  /** From the credentials in its URL. */
  readonly authorization?: string;
  /** An SRV record's priority: a higher number is a standby. */
  readonly priority?: number;
  /** An SRV record's weight: its share among those of the same priority. */
  readonly weight?: number;
  /** The domain of the SRV record that led here. A certificate may name it in place of `host`. */
  readonly serviceHost?: string;
}

export const BASE_URL =
  'an http or https URL with no query, with any , / ? or # in its password percent-encoded';

export function parseAddress(baseUrl: unknown): Address | undefined {
  // The error of `new URL` would carry the text, credentials and all.
  if (typeof baseUrl !== 'string' || !URL.canParse(baseUrl)) return undefined;
  const url = new URL(baseUrl);
  const { protocol, origin, pathname, search, hash } = url;
  // An unescaped password spills into these, and leaves its beginning in the place of the host.
  if (!/^https?:$/.test(protocol) || search || hash || pathname.includes('@')) return undefined;
  return { origin, basePath: pathname.replace(/\/$/, ''), authorization: basicAuthIn(url) };
}

export function addressOf(baseUrl: string): Address {
  const address = parseAddress(baseUrl);
  if (address === undefined) throw new TypeError(`An instance needs ${BASE_URL}`);
  return address;
}

export function basicAuthIn({ username, password }: URL): string | undefined {
  if (username === '' && password === '') return undefined;
  return `Basic ${Buffer.from(unescape(`${username}:${password}`)).toString('base64')}`;
}

export function urlOf({ origin, basePath }: Address): string {
  return origin + basePath;
}

/** An instance that DNS found is called by its address, but knows itself by its name. */
export function namedOrigin({ origin, host }: Pick<Address, 'origin' | 'host'>): string {
  return host === undefined ? origin : new URL(`${new URL(origin).protocol}//${host}`).origin;
}

/** One instance of a service, with its recent record. The balancer judges it against its peers. */
export class Instance {
  inFlight: number = 0;
  /** The picks that its share has earned it, less those that it has had. */
  credit: number = 0;
  /** Its SRV weight, as a fraction of the largest. */
  weight: number = 1;
  failuresInARow: number = 0;
  /** The number of the request with which those failures began. */
  failingSince: number = 0;
  /** The result of a request numbered up to this one is too old to change its standing. */
  judgedAfter: number = 0;
  /** How sure it is that it fails more often than its peers. See `evidenceAgainst`. */
  evidence: number = 0;
  readonly record = new FailureRecord();
  readonly traffic = new Traffic();
  lastFailure: string | undefined = undefined;
  private penalizedAt: number = -Infinity;
  /** When each request that ended badly stops counting as load, soonest first. */
  private held: number[] = [];
  private ejectedUntil: number = -Infinity;
  private ejectionReason: EjectionReason | undefined = undefined;
  private drainingUntil: number = -Infinity;

  /** @param rampFrom When its share begins to grow. */
  constructor(
    public address: Address,
    private rampFrom: number,
  ) {}

  get priority(): number {
    return this.address.priority ?? 0;
  }

  get keepsFailing(): boolean {
    return this.failuresInARow >= FAILURES_TO_EJECT;
  }

  get hasFailedEnough(): boolean {
    return Math.round(this.record.failures) >= FAILURES_TO_EJECT;
  }

  /** It has been ejected, and has not answered since. */
  get isOnProbation(): boolean {
    return this.ejectionReason !== undefined;
  }

  isEjected(now: number): boolean {
    return now < this.ejectedUntil;
  }

  /** After an ejection it gets one request at a time, in case it still hangs. */
  standing(now: number): 'in service' | 'draining' | 'ejected' {
    if (this.isOnProbation && (this.isEjected(now) || this.inFlight > 0)) return 'ejected';
    return now < this.drainingUntil ? 'draining' : 'in service';
  }

  /** The traffic that it should get, where 1 is that of a sound instance of the largest weight. */
  share(now: number): number {
    const ramp = Math.min(Math.max((now - this.rampFrom) / RAMP, FIRST_SHARE), 1);
    if (!this.isPenalized(now)) return this.weight * ramp;
    // A failure or two must not starve it of the requests that would settle the matter.
    const evidence = this.hasFailedEnough ? this.evidence : 0;
    const kept = Math.min(2 ** -this.streak(now), Math.exp(HARMLESS_EVIDENCE - evidence));
    return this.weight * ramp * Math.max(kept, this.keepsFailing ? LEAST_SHARE : LEAST_FLAKY_SHARE);
  }

  /** Its requests in flight, with those that are held. Each weighs more while it is failing. */
  load(now: number): number {
    const { held } = this;
    while (held.length > 0 && held[0]! <= now) held.shift();
    return (this.inFlight + held.length) * (1 + STREAK_WEIGHT * this.streak(now));
  }

  /** Counts a request that has ended as load for longer, so that failing fast attracts nothing. */
  hold(until: number): void {
    const { held } = this;
    if (held.length < MOST_HELD) held.splice(held.findLastIndex((at) => at <= until) + 1, 0, until);
  }

  releaseBy(latest: number): void {
    this.held = this.held.map((until) => Math.min(until, latest));
  }

  isPenalized(now: number): boolean {
    return now - this.penalizedAt < EVIDENCE_PENALTY;
  }

  penalize(now: number): void {
    this.penalizedAt = now;
    this.credit = -1;
  }

  pardon(): void {
    this.penalizedAt = -Infinity;
    this.held.length = 0;
  }

  noteAnswer(now: number): void {
    this.record.add(false, now);
    this.failuresInARow = 0;
    if (!this.isOnProbation) return;
    this.ejectionReason = undefined;
    this.ejectedUntil = -Infinity;
    this.rampFrom = now;
  }

  noteFailure(request: number, now: number): void {
    this.record.add(true, now);
    if (this.failuresInARow++ === 0) this.failingSince = request;
  }

  /** It starts afresh afterwards, or its past would starve it once it has healed. */
  eject(reason: EjectionReason, now: number): void {
    this.ejectedUntil = now + (this.isOnProbation ? LATER_EJECTION : FIRST_EJECTION);
    this.ejectionReason ??= reason;
    this.record.clear();
    this.pardon();
  }

  drainUntil(until: number): void {
    this.drainingUntil = until;
  }

  status(now: number): InstanceStatus {
    const ejected = this.isEjected(now);
    return {
      url: urlOf(this.address),
      state: this.state(now),
      inFlight: this.inFlight,
      ejected,
      ejectedFor: ejected ? Math.ceil(this.ejectedUntil - now) : 0,
      ejectionReason: ejected ? this.ejectionReason : undefined,
      failuresInARow: this.failuresInARow,
      lastFailure: this.lastFailure,
      ...this.traffic.read(now),
    };
  }

  /** The failures in a row that count against it now. */
  private streak(now: number): number {
    return now - this.penalizedAt < STREAK_PENALTY ? this.failuresInARow : 0;
  }

  private state(now: number): InstanceState {
    if (this.isEjected(now)) return 'ejected';
    if (this.failuresInARow > 0) return 'failing';
    return now < this.drainingUntil ? 'draining' : 'healthy';
  }
}
