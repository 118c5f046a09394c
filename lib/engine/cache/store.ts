import type { SharedWork } from '../call/shared-work.js';

export interface Entry {
  readonly value: unknown;
}

/** Values, and the work that is loading them, by key. */
export abstract class Store {
  readonly loading = new Map<string, SharedWork>();

  abstract fresh(key: string): Entry | undefined;
  abstract stale(key: string): Entry | undefined;
  abstract set(key: string, value: unknown): void;
  abstract delete(key: string): void;

  /** Work that is under way may have read the old value, so its result is not kept either. */
  evict(key: string): void {
    this.loading.delete(key);
    this.delete(key);
  }
}

export class RequestStore extends Store {
  private readonly entries = new Map<string, Entry>();

  fresh(key: string): Entry | undefined {
    return this.entries.get(key);
  }

  stale(): undefined {
    return undefined;
  }

  set(key: string, value: unknown): void {
    this.entries.set(key, { value });
  }

  delete(key: string): void {
    this.entries.delete(key);
  }
}
