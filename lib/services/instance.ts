import { unescape } from 'node:querystring';
import type { InstanceStatus } from './instance-status.js';
import { Traffic } from './traffic.js';

const FAILURES_TO_EJECT = 3;
const EJECTION_STEP = 10_000;
const LONGEST_EJECTION = 30_000;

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

/** One instance of a service, with its recent record. */
export class Instance {
  inFlight: number = 0;
  /** A request that was sent before the latest ejection can neither end nor renew it. */
  ejections: number = 0;
  private readonly traffic = new Traffic();
  private failuresInARow: number = 0;
  private ejectedAt: number = -Infinity;
  /** The length of the last ejection; 0 once the instance has answered since. */
  private ejection: number = 0;

  constructor(public address: Address) {}

  /** After an ejection it gets one request at a time, in case it still hangs. */
  isAvailable(now: number): boolean {
    return this.ejection === 0 || (this.ejectedFor(now) === 0 && this.inFlight === 0);
  }

  recordSuccess(ejectionsWhenSent: number): void {
    if (ejectionsWhenSent < this.ejections) return;
    this.failuresInARow = 0;
    this.ejection = 0;
  }

  /** Returns the length of the ejection that this failure begins, or 0. */
  recordFailure(ejectionsWhenSent: number, now: number): number {
    this.traffic.addRequest(now);
    this.traffic.addFailure();
    if (ejectionsWhenSent < this.ejections || this.ejectedFor(now) > 0) return 0;
    if (++this.failuresInARow < FAILURES_TO_EJECT) return 0;
    this.ejections++;
    this.ejectedAt = now;
    this.ejection = Math.min(this.ejection + EJECTION_STEP, LONGEST_EJECTION);
    return this.ejection;
  }

  status(now: number): InstanceStatus {
    const { inFlight, failuresInARow } = this;
    const ejectedFor = Math.ceil(this.ejectedFor(now));
    const url = urlOf(this.address);
    const ejected = ejectedFor > 0;
    return {
      url,
      state: ejected ? 'ejected' : failuresInARow > 0 ? 'failing' : 'healthy',
      inFlight,
      ejected,
      ejectedFor,
      ejectionReason: ejected ? 'consecutive-failures' : undefined,
      failuresInARow,
      lastFailure: undefined,
      ...this.traffic.read(now),
    };
  }

  private ejectedFor(now: number): number {
    return Math.max(0, this.ejectedAt + this.ejection - now);
  }
}
