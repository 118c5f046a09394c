import { LRUCache } from 'lru-cache';
import type { Clock } from '../clock.js';
import type { CacheSettings } from '../settings.js';
import { Store, type Entry } from './store.js';

interface DatedEntry extends Entry {
  readonly storedAt: number;
}

class AppStore extends Store {
  private entries: LRUCache<string, DatedEntry>;

  constructor(
    private readonly clock: Clock,
    public settings: CacheSettings,
  ) {
    super();
    this.entries = this.createEntries();
  }

  get size(): number {
    return this.entries.size;
  }

  configure(settings: CacheSettings): void {
    const resized = settings.maxEntries !== this.settings.maxEntries;
    this.settings = settings;
    if (!resized) return;
    const oldestFirst = [...this.entries.rentries()] as [string, DatedEntry][];
    this.entries = this.createEntries();
    for (const [key, entry] of oldestFirst) this.entries.set(key, entry);
  }

  fresh(key: string): Entry | undefined {
    return this.youngerThan(key, this.settings.ttl);
  }

  stale(key: string): Entry | undefined {
    return this.youngerThan(key, this.settings.ttl + this.settings.staleOnError);
  }

  set(key: string, value: unknown): void {
    const { ttl, staleOnError } = this.settings;
    if (ttl + staleOnError > 0) this.entries.set(key, { value, storedAt: this.clock.now() });
  }

  delete(key: string): void {
    this.entries.delete(key);
  }

  private youngerThan(key: string, age: number): Entry | undefined {
    const entry = this.entries.get(key);
    return entry !== undefined && this.clock.now() - entry.storedAt < age ? entry : undefined;
  }

  /** `max` would allocate room for every entry at once. */
  private createEntries(): LRUCache<string, DatedEntry> {
    return new LRUCache({ maxSize: this.settings.maxEntries, sizeCalculation: () => 1 });
  }
}

/** A command's app-wide values: one store for each method that shares it. */
export class AppCache {
  private stores: Map<string, AppStore> | undefined = undefined;
  private settings: CacheSettings | false = false;

  constructor(private readonly clock: Clock) {}

  get size(): number {
    return [...(this.stores?.values() ?? [])].reduce((sum, store) => sum + store.size, 0);
  }

  /** Takes the command's new settings. A method with settings of its own brings them to `storeFor`. */
  configure(settings: CacheSettings | false): void {
    for (const [space, store] of this.stores ?? []) {
      if (store.settings !== this.settings) continue;
      if (settings !== false && settings.scope === 'app') this.storeFor(space, settings);
      else this.stores!.delete(space);
    }
    this.settings = settings;
  }

  storeFor(space: string, settings: CacheSettings): Store {
    let store = (this.stores ??= new Map<string, AppStore>()).get(space);
    // Under another `keyBy`, an old key may name someone else's value.
    if (store === undefined || store.settings.keyBy !== settings.keyBy)
      this.stores.set(space, (store = new AppStore(this.clock, settings)));
    else if (store.settings !== settings) store.configure(settings);
    return store;
  }

  evict(key: string): void {
    for (const store of this.stores?.values() ?? []) store.evict(key);
  }
}
