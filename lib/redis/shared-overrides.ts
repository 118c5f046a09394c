import { LRUCache } from 'lru-cache';
import type { Receipt } from '../commands/command-handle.js';
import type { CommandRegistry } from '../commands/command-registry.js';
import type { ManagedCommand } from '../commands/managed-command.js';
import type { Action } from '../commands/overrides.js';
import { flatten } from '../options/flat-options.js';
import { Mistakes } from '../options/mistakes.js';
import { Deliveries } from './deliveries.js';
import type { Exchange, OverridesRequest, Revised, Topic } from './exchange.js';
import { changeSchema, readEntry, UNDO_VERSION, VERSION } from './format.js';
import { Ledger, marksEnd, type Entry } from './ledger.js';
import type { Replica } from './replica.js';

/** A replica that hears of a reset later than this has learnt newer things about the dependency. */
const RESET_LASTS = 5000;

function describe(entry: Entry): string {
  if (entry.kind === 'force') return `${entry.key}.force(${entry.state ?? 'undefined'})`;
  if (entry.kind === 'undo') return `${entry.key}.undo(${entry.paths.at(-1)})`;
  if (entry.kind === 'configure') return `${entry.key}.configure(${JSON.stringify(entry.options)})`;
  return `${entry.key}.${entry.kind === 'clear' ? 'clearOverrides' : 'reset'}()`;
}

function refuseFunctions(key: string, action: Action): void {
  if (action.kind !== 'configure') return;
  const mistakes = new Mistakes();
  for (const [path, value] of Object.entries(flatten(action.options))) {
    if (![value].flat().some((item) => typeof item === 'function')) continue;
    mistakes.add(
      `${key} configure()`,
      `${path} holds a function or class, which cannot be sent to the fleet; set it in the code or in the module's commands`,
    );
  }
  mistakes.throwIfAny();
}

/**
 * Keeps this replica's ledger and the one in Redis the same. Each side gets what it lacks, so an
 * unsent change and a Redis that has lost its data are one case.
 */
export class SharedOverrides implements Topic<OverridesRequest, Revised> {
  private readonly ledger = new Ledger();
  private readonly deliveries: Deliveries;
  private revision: string | undefined = undefined;
  private stored = new Set<string>();
  /** Only these may be deleted: the rest may mean something to a newer release. */
  private readable: readonly Entry[] = [];
  /**
   * Changed options are deleted only once. If they come back, another release cannot read the
   * options that replaced them, and deleting them again would go on for as long as both run.
   */
  private readonly deleted = new LRUCache<string, true>({ max: 1000 });
  /** What Redis lacks, and what it holds in vain. Worked out only after a change. */
  private difference: Pick<OverridesRequest, 'put' | 'drop'> | undefined = undefined;
  /** By id, when changes end on this process's clock, which is never set back as Redis's may be. */
  private readonly ends = new Map<string, number>();
  private changesMade: number = 0;
  private isStopped: boolean = false;

  constructor(
    private readonly replica: Replica,
    private readonly registry: CommandRegistry,
    private readonly hurry: () => void,
  ) {
    this.deliveries = new Deliveries(replica);
    registry.forEachCommand((command) => {
      command.relay = (action, lasts) => this.submit(command, action, lasts);
      if (this.ledger.of(command.key).length > 0) this.apply(command);
    });
  }

  ask(): OverridesRequest {
    if (this.revision === undefined) return { revision: undefined, put: {}, drop: [] };
    return { revision: this.revision, ...(this.difference ??= this.compare()) };
  }

  hear({ revision, entries }: Revised, exchange: Exchange): void {
    if (entries !== undefined) this.merge(entries, exchange.ranAt);
    this.revision = revision;
    this.retireEnded();
    if (!this.deliveries.isWaiting) return;
    const { put } = this.ask();
    this.deliveries.confirm((id) => id in put, exchange);
    if (this.deliveries.isWaiting) this.hurry();
  }

  whenDelivered(): Promise<unknown> {
    return this.deliveries.whenSettled();
  }

  stop(): void {
    this.isStopped = true;
    this.deliveries.failAll();
  }

  private submit(command: ManagedCommand, action: Action, lasts: number | undefined): Receipt {
    refuseFunctions(command.key, action);
    const { id, name, clock, redisTime } = this.replica;
    const now = redisTime.fromLocal(clock.now());
    const lifetime = action.kind === 'reset' ? RESET_LASTS : lasts;
    const entry: Entry = {
      ...(action.kind === 'undo' ? { v: UNDO_VERSION, ...action } : { v: VERSION, ...action }),
      id: `${id}-${++this.changesMade}`,
      key: command.key,
      // It outranks all that its author could see, even if Redis's clock has been set back.
      at: Math.max(now, this.ledger.latest + 1),
      until: lifetime && now + Math.ceil(lifetime),
      by: name,
    };
    this.ledger.add(entry, now);
    this.difference = undefined;
    this.apply(command);

    const receipt = this.deliveries.expect(entry.id, now, describe(entry));
    if (this.isStopped) this.deliveries.failAll();
    else this.hurry();
    return receipt;
  }

  private merge(entries: Record<string, string>, now: number): void {
    const { ledger, replica } = this;
    const isFirst = this.revision === undefined;
    if (isFirst) ledger.convertTimes((time) => replica.redisTime.fromLocal(time));
    ledger.dropEnded(now);
    const read = this.read(entries);
    const added = read.filter(
      (entry) => (entry.kind === 'force' || !this.hasEnded(entry)) && ledger.add(entry, now),
    );
    const news = added.filter((entry) => ledger.of(entry.key).includes(entry));
    this.stored = new Set(Object.keys(entries));
    for (const { id, kind } of this.readable) {
      if (kind === 'configure' && !this.stored.has(id)) this.deleted.set(id, true);
    }
    this.readable = read;
    const known = new Set([...read, ...ledger.all()].map(({ id }) => id));
    for (const id of this.ends.keys()) if (!known.has(id)) this.ends.delete(id);
    this.difference = undefined;

    for (const entry of news) this.announce(entry, isFirst, now);
    for (const key of new Set(news.map((entry) => entry.key))) {
      const command = this.registry.find(key);
      if (command !== undefined) this.apply(command);
    }
    for (const { kind, key } of news)
      if (kind === 'reset') this.registry.find(key)?.command.reset();
  }

  /** It can come sooner as the estimate of Redis's clock changes, but never later. */
  private endOf({ id, until }: Entry): number | undefined {
    if (until === undefined) return undefined;
    const end = Math.min(this.ends.get(id) ?? Infinity, this.replica.redisTime.toLocal(until));
    this.ends.set(id, end);
    return end;
  }

  private hasEnded(entry: Entry): boolean {
    return (this.endOf(entry) ?? Infinity) <= this.replica.clock.now();
  }

  /** Takes what has run out from Redis too, where a later replica could mistake it for live. */
  private retireEnded(): void {
    for (const entry of this.ledger.all()) {
      if (!this.hasEnded(entry)) continue;
      this.ledger.end(entry);
      this.difference = undefined;
      const command = this.registry.find(entry.key);
      if (command !== undefined) this.apply(command);
    }
  }

  private read(entries: Record<string, string>): Entry[] {
    return Object.entries(entries).flatMap(([id, text]) => {
      const change = readEntry(changeSchema, text);
      if (typeof change !== 'string') return { ...change, id };
      this.replica.warnOnce(`the stored override ${JSON.stringify(id)} is skipped: ${change}`);
      return [];
    });
  }

  private compare(): Pick<OverridesRequest, 'put' | 'drop'> {
    const entries = this.ledger.all();
    const ids = new Set(entries.map(({ id }) => id));
    const missing = entries.filter(({ id }) => !this.stored.has(id));
    return {
      put: Object.fromEntries(missing.map(({ id, ...change }) => [id, JSON.stringify(change)])),
      drop: this.readable.map(({ id }) => id).filter((id) => !ids.has(id) && !this.deleted.has(id)),
    };
  }

  private apply(command: ManagedCommand): void {
    command.overrides.replace(
      this.ledger
        .of(command.key)
        .filter(({ kind }) => kind !== 'reset')
        .map((entry) => ({ ...entry, until: this.endOf(entry) })),
    );
  }

  private announce(entry: Entry, isFirst: boolean, now: number): void {
    const left = (entry.until ?? Infinity) - now;
    const holds = entry.kind === 'configure' || (entry.kind === 'force' && entry.state);
    const isStandIn = entry.kind === 'configure' && entry.standIn;
    if (left <= 0 || marksEnd(entry) || isStandIn || (isFirst && !holds)) return;
    const lifetime = holds && left < Infinity ? `, for ${Math.ceil(left / 1000)} s more` : '';
    const line = `${describe(entry)} from ${entry.by}${lifetime}`;
    if (isFirst) this.replica.say('warn', `an override is in force: ${line}`);
    else this.replica.say('log', line);
  }
}
