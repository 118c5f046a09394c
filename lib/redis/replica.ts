import { LRUCache } from 'lru-cache';
import type { Clock, Engine, Log } from '../engine/index.js';
import { RedisTime } from './redis-time.js';

/** This application as a member of its fleet: what all parts of the exchange need to know. */
export class Replica {
  readonly clock: Clock;
  readonly redisTime = new RedisTime();
  /** Redis is answering in time. */
  isConnected: boolean = false;
  private readonly warned = new LRUCache<string, true>({ max: 1000 });

  constructor(
    readonly fleet: string,
    readonly name: string,
    /** Unique, unlike the name. */
    readonly id: string,
    private readonly engine: Engine,
  ) {
    this.clock = engine.clock;
  }

  say(level: keyof Log, line: string): void {
    this.engine.log[level](`Fleet "${this.fleet}": ${line}`);
  }

  warnOnce(line: string): void {
    if (this.warned.get(line)) return;
    this.warned.set(line, true);
    this.say('warn', line);
  }
}
