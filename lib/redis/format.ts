// What is stored in Redis, as docs/fleet.md describes it. Every later release must read it.
import * as v from 'valibot';
import { forcedState, policySchema } from '../options/command-schema.js';

export const VERSION = 1;
/** Release 0.1 has no undo. The version tells it to leave the entry alone, as a newer release's. */
export const UNDO_VERSION = 2;

const KEY_NAMES = ['overrides', 'circuits', 'counts', 'trials', 'snapshots', 'watched'];

/** The braces put a fleet's keys in one Cluster slot, so the name's own are escaped. */
export function keysOf(fleet: string): string[] {
  return KEY_NAMES.map((key) => `breakwater:v${VERSION}:{${encodeURIComponent(fleet)}}:${key}`);
}

const wholeNumber = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
/** `at` is in milliseconds since 1970 on Redis's clock, as every stored time is. */
const envelope = { v: v.literal(VERSION), at: wholeNumber };

const change = { ...envelope, key: v.string(), by: v.string(), until: v.optional(wholeNumber) };

const firstChanges = v.intersect([
  v.object(change),
  v.variant('kind', [
    v.object({ kind: v.literal('force'), state: v.optional(forcedState) }),
    v.object({
      kind: v.literal('configure'),
      options: policySchema,
      standIn: v.optional(v.boolean()),
    }),
    v.object({ kind: v.literal('clear') }),
    v.object({ kind: v.literal('reset') }),
  ]),
]);

const undo = v.object({
  ...change,
  v: v.literal(UNDO_VERSION),
  kind: v.literal('undo'),
  paths: v.array(v.string()),
});

export const changeSchema = v.lazy((entry) =>
  (entry as { kind?: unknown } | null)?.kind === 'undo' ? undo : firstChanges,
);

export const circuitSchema = v.object({
  ...envelope,
  state: v.picklist(['open', 'closed']),
  /** When it went from closed to open, which names the outage. */
  outage: wholeNumber,
  failedTrials: wholeNumber,
});

export const packedSnapshotSchema = v.object({ ...envelope, name: v.string(), gzip: v.string() });

export type StoredChange = v.InferOutput<typeof changeSchema>;
export type StoredCircuit = v.InferOutput<typeof circuitSchema>;
export type PackedSnapshot = v.InferOutput<typeof packedSnapshotSchema>;

/** One replica's window for one circuit. */
export interface StoredCounts {
  /** The `at` of the stored circuit that the replica knew, or 0. Any other makes the counts stale. */
  readonly seen: number;
  readonly calls: number;
  readonly failures: number;
  readonly minimumCalls: number;
  readonly failureRate: number;
}

/** Gives the entry, or why it cannot be read. */
export function readEntry<T extends object>(
  schema: v.GenericSchema<unknown, T>,
  text: string,
): T | string {
  const result = v.safeParse(v.pipe(v.string(), v.parseJson(), schema), text);
  if (result.success) return result.output;
  const [issue] = result.issues;
  const path = v.getDotPath(issue);
  if (path === 'v' && Number(issue.input) > VERSION) return 'it is from a newer release';
  if (path?.startsWith('options.')) return `${path.slice('options.'.length)} ${issue.message}`;
  return path === null ? 'it is malformed' : `its "${path}" is malformed`;
}
