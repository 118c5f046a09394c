import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import type { FleetSource, FleetView, ReplicaSnapshot } from '../monitoring/snapshot/fleet-view.js';
import { snapshotSchema } from '../monitoring/snapshot/snapshot.js';
import type { Snapshots } from '../monitoring/snapshot/snapshots.js';
import type { Topic, ViewReply, ViewRequest } from './exchange.js';
import { packedSnapshotSchema, readEntry } from './format.js';
import type { Link } from './link.js';
import type { Replica } from './replica.js';

const INTERVAL = 1000;
/** Room for the most commands that an app can have. */
const LARGEST_SNAPSHOT = 64 * 2 ** 20;
/** Reading a large fleet takes time, and the replica that is watched still has calls to serve. */
const REST_PER_WORK = 4;

/** Publishes this replica's snapshot while anyone watches, and reads the others' for its own viewers. */
export class SharedView implements Topic<ViewRequest, ViewReply>, FleetSource {
  /** Absent while nobody watches here. */
  private latest: readonly ReplicaSnapshot[] | undefined = undefined;
  private firstFetch: Promise<void> | undefined = undefined;
  private onFetched: () => void = () => {};
  private packed: ViewRequest['snapshot'] = undefined;
  private packsAt: number = -Infinity;
  private fetchesAt: number = -Infinity;

  constructor(
    private readonly self: Replica,
    private readonly view: FleetView,
    private readonly snapshots: Snapshots,
    private readonly link: Link,
  ) {}

  get name(): string {
    return this.self.fleet;
  }

  get replica(): string {
    return this.self.name;
  }

  get connected(): boolean {
    return this.self.isConnected;
  }

  others(): readonly ReplicaSnapshot[] {
    return (this.connected && this.latest) || [];
  }

  /** Behind a load balancer, each of a page's requests may reach a replica that was not watching. */
  async catchUp(): Promise<void> {
    if (this.latest !== undefined || !this.connected) return;
    this.firstFetch ??= new Promise((resolve) => (this.onFetched = resolve));
    this.link.hurry();
    await this.link.briefly(this.firstFetch);
  }

  ask(now: number): ViewRequest {
    const { packed } = this;
    const watching = this.view.watched;
    const fetch = watching && now >= this.fetchesAt;
    this.packed = undefined;
    if (!watching || !this.connected) this.latest = undefined;
    if (fetch) this.fetchesAt = now + INTERVAL;
    return { watching, fetch, snapshot: packed };
  }

  hear({ watched, entries }: ViewReply): void {
    if (watched && this.self.clock.now() >= this.packsAt) this.inBackground(this.pack());
    if (entries !== undefined) this.inBackground(this.unpackAll(entries));
  }

  private inBackground(work: Promise<void>): void {
    work.catch((error: Error) => this.self.warnOnce(`the fleet view failed: ${error.message}`));
  }

  private async pack(): Promise<void> {
    this.packsAt = this.self.clock.now() + INTERVAL;
    const bytes = await promisify(gzip)(JSON.stringify(this.snapshots.take()));
    this.packed = { name: this.replica, gzip: bytes.toString('base64') };
  }

  /** One at a time, so that the event loop is never held for longer than one snapshot takes. */
  private async unpackAll(entries: Record<string, string>): Promise<void> {
    const { clock } = this.self;
    const startedAt = clock.now();
    const due = this.fetchesAt;
    this.fetchesAt = Infinity;
    const others = new Map<string, ReplicaSnapshot>();
    for (const id of Object.keys(entries).toSorted()) {
      const other = await unpack(entries[id]!);
      if (typeof other === 'string') {
        this.self.warnOnce(`a replica's snapshot is skipped: ${other}`);
        continue;
      }
      const isTaken = other.replica === this.replica || others.has(other.replica);
      const replica = isTaken ? `${other.replica} (${id})` : other.replica;
      others.set(replica, { ...other, replica });
    }
    this.latest = [...others.values()];
    this.firstFetch = undefined;
    this.onFetched();
    this.fetchesAt = Math.max(due, clock.now() + REST_PER_WORK * (clock.now() - startedAt));
  }
}

/** Gives the snapshot, or why it cannot be read. */
async function unpack(text: string): Promise<ReplicaSnapshot | string> {
  const packed = readEntry(packedSnapshotSchema, text);
  if (typeof packed === 'string') return packed;
  const json = await promisify(gunzip)(Buffer.from(packed.gzip, 'base64'), {
    maxOutputLength: LARGEST_SNAPSHOT,
  }).catch(() => '');
  const snapshot = readEntry(snapshotSchema, json.toString());
  return typeof snapshot === 'string' ? snapshot : { replica: packed.name, snapshot };
}
