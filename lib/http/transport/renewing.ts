import type { Address } from '../../services/instance.js';
import type { Service } from '../../services/service.js';

const DEFAULT_MAX_CONNECTION_AGE = 60_000;
/** The share of the age that chance takes off, so that replicas do not all reconnect at once. */
const JITTER = 0.2;

/** The connections to one address, from their opening until they are retired. */
export interface Generation<Pool> {
  readonly origin: string;
  readonly pool: Pool;
  readonly expiresAt: number;
  /** It has had a reply, so a request may get a connection that has been used. */
  used: boolean;
}

export interface PoolKind<Pool> {
  open(address: Address): Pool;
  /** Lets the requests in flight finish, and then closes their connections. */
  retire(pool: Pool): void;
}

/** A pool for each address of a service, replaced with age so that new pods get connections too. */
export class RenewingPools<Pool> {
  private readonly current = new Map<string, Generation<Pool>>();

  constructor(
    private readonly service: Service,
    private readonly kind: PoolKind<Pool>,
  ) {}

  get(address: Address, now: number, mustBeNew: boolean): Generation<Pool> {
    const { origin } = address;
    const known = this.current.get(origin);
    if (known !== undefined && now < known.expiresAt && !mustBeNew) return known;
    // This also forgets the addresses that are no longer called.
    for (const old of this.current.values())
      if (old === known || now >= old.expiresAt) this.retire(old);
    const { settings, clock } = this.service;
    const age = settings.maxConnectionAge ?? DEFAULT_MAX_CONNECTION_AGE;
    const expiresAt = age === false ? Infinity : now + age * (1 - JITTER * clock.random());
    const fresh = { origin, pool: this.kind.open(address), expiresAt, used: false };
    this.current.set(origin, fresh);
    return fresh;
  }

  /** An instance that is shutting down is about to close its idle connections. */
  noteReply(generation: Generation<Pool>, isDraining: boolean): void {
    generation.used = true;
    if (isDraining && this.current.get(generation.origin) === generation) this.retire(generation);
  }

  retireAll(): void {
    for (const generation of this.current.values()) this.retire(generation);
  }

  private retire({ origin, pool }: Generation<Pool>): void {
    this.current.delete(origin);
    this.kind.retire(pool);
  }
}
