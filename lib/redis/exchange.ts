// The messages of the one script that a replica runs: see script.ts.
import type { PackedSnapshot, StoredCounts } from './format.js';

/** A hash's fields. The script leaves them out while the replica has its latest revision. */
export interface Revised {
  readonly revision: string;
  readonly entries?: Record<string, string>;
}

export interface OverridesRequest {
  readonly revision: string | undefined;
  /** Entries by id. */
  readonly put: Record<string, string>;
  readonly drop: string[];
}

export type Verdict =
  | { readonly outage: number; readonly recovered: true }
  | { readonly outage: number; readonly failedTrials: number };

/** Asks for the turn to run a trial, or keeps it. */
export interface TrialClaim {
  readonly seen: number;
  readonly running: boolean;
  /** The replica is turning calls away, so one that is not must hand the turn over. */
  readonly waiting: boolean;
}

/** `taken`: another replica has the turn. `busy`: and its trial is running. */
export type TrialAnswer = 'granted' | 'taken' | 'busy';

/** All by command key. */
export interface CircuitsRequest {
  readonly revision: string | undefined;
  readonly counts: Record<string, StoredCounts>;
  readonly verdicts: Record<string, Verdict>;
  readonly claims: Record<string, TrialClaim>;
}

export interface CircuitsReply extends Revised {
  readonly answers: Record<string, TrialAnswer>;
  /** How many replicas' counts could not be read. */
  readonly unreadable: number;
}

export interface ViewRequest {
  readonly watching: boolean;
  readonly fetch: boolean;
  readonly snapshot: Pick<PackedSnapshot, 'name' | 'gzip'> | undefined;
}

export interface ViewReply {
  /** Someone is watching, on any replica. */
  readonly watched: boolean;
  readonly entries?: Record<string, string>;
}

/** One subject of the exchange. A request may be lost, or reach Redis late or twice. */
export interface Topic<Request, Reply> {
  /** Gives nothing to sit this exchange out. */
  ask(now: number): Request | undefined;
  hear(reply: Reply, exchange: Exchange): void;
}

export interface Exchange {
  /** On this process's clock. */
  readonly sentAt: number;
  /** On Redis's clock. */
  readonly ranAt: number;
}

export interface Topics {
  readonly overrides: Topic<OverridesRequest, Revised>;
  readonly circuits: Topic<CircuitsRequest, CircuitsReply>;
  readonly view: Topic<ViewRequest, ViewReply>;
}

export interface Reply {
  readonly now: number;
  /** Keys that held the wrong type. */
  readonly deleted?: string[];
  readonly overrides: Revised;
  readonly circuits?: CircuitsReply;
  readonly view?: ViewReply;
}

/** An answer that takes longer counts as none, and a request this old says nothing of the present. */
export const PATIENCE = 2000;
/** How long a replica may start a trial after asking for the turn. */
export const TURN = 1500;
