export interface Entry {
  readonly value: unknown;
}

/** Values, and the runs that are fetching them, by key. */
export abstract class Store<Run> {
  readonly runs = new Map<string, Run>();

  abstract fresh(key: string): Entry | undefined;
  abstract stale(key: string): Entry | undefined;
  abstract set(key: string, value: unknown): void;
  abstract delete(key: string): void;

  /** A run that is under way may have read the old value, so its result is not kept either. */
  evict(key: string): void {
    this.runs.delete(key);
    this.delete(key);
  }
}

export class RequestStore<Run> extends Store<Run> {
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
