import { AsyncResource } from 'node:async_hooks';
import { setImmediate, setTimeout } from 'node:timers';
import { ThrottledLog, type Engine, type PriorityName } from '../../../engine/index.js';
import { isClosed, type RawResponse } from '../http-response.js';
import type { InboundLoad } from '../inbound-load.js';
import { Pacer } from './pacer.js';
import { ParkedRequests, type Parked } from './parked-requests.js';
import { sendRefusal } from './refusal.js';

/** For how many milliseconds one turn of the event loop starts requests. */
const SLICE = 10;
/** When other work makes the turns long, requests get as much time as it took, up to this. */
const LONGEST_SLICE = 50;
/** The same for requests that outrank others. Reading a flood of those must not starve them. */
const LONGEST_RANKED_SLICE = 250;
/** With this many parked, reading takes most of each turn, and new connections need more time. */
const FLOOD = { parked: 500, reading: 100 };
const MOST_PARKED = 10_000;

/** It keeps the async context of its arrival, such as a trace. */
class ParkedRequest extends AsyncResource implements Parked<ParkedRequest> {
  previous: ParkedRequest | undefined = undefined;
  next: ParkedRequest | undefined = undefined;

  constructor(
    readonly priority: PriorityName,
    readonly since: number,
    readonly reply: object,
    readonly response: RawResponse,
    readonly begin: () => void,
  ) {
    super('BreakwaterParkedRequest');
  }

  /** The socket knows of a hang-up a turn before the response does. */
  get callerHasLeft(): boolean {
    return isClosed(this.response) || this.response.req.socket?.writable === false;
  }
}

/**
 * Decides when each HTTP request begins, and refuses those that would wait too long.
 *
 * A busy process has its queue in the kernel, where nothing can be ranked or refused. So it keeps
 * the turns of the event loop short: when a turn has had its slice of work, further requests are
 * only read and parked. The end of each turn then starts the most important ones.
 */
export class Shedder {
  private readonly parked: ParkedRequests<ParkedRequest>;
  private readonly pacer: Pacer;
  private readonly log: ThrottledLog;
  /** When this turn's first request or connection came. Set while `endTurn` is due. */
  private turnStart: number | undefined = undefined;
  /** The kernel may hold requests, connections or hang-ups that we have not seen, so all must park. */
  private isBehind: boolean = false;
  /** This turn accepted a connection or began a queue, so the next may bring more, or hang-ups. */
  private hasMoreToRead: boolean = false;
  private acceptedLastTurn: boolean = false;
  /** Since when starts have been put off in order to read. */
  private readingSince: number | undefined = undefined;
  private sliceStart: number = 0;
  /** How long everything else has taken since the last slice. */
  private otherWork: number = 0;
  private isPausing: boolean = false;

  constructor(
    maxWait: number,
    private readonly load: InboundLoad,
    private readonly engine: Engine,
  ) {
    this.parked = new ParkedRequests(maxWait);
    this.pacer = new Pacer(maxWait / 2);
    this.log = new ThrottledLog(engine.log);
    load.shedEnabled = true;
  }

  /** Calls `begin` now, later or never. */
  admit(priority: PriorityName, reply: object, response: RawResponse, begin: () => void): void {
    const { parked } = this;
    const now = this.engine.clock.now();
    const turnStart = this.watchTurn(now);
    if (parked.size === 0 && !this.isBehind && now - turnStart < SLICE && this.pacer.mayStart()) {
      this.countStart(priority, response);
      return begin();
    }
    if (parked.size === 0) this.hasMoreToRead = true;
    parked.add(new ParkedRequest(priority, now, reply, response, begin));
    if (parked.size > MOST_PARKED) this.refuse(parked.takeLast(), now);
    this.load.parked = parked.size;
  }

  /** Node accepts one connection in each turn, so others may be waiting behind this one. */
  readonly onConnection = (): void => {
    this.isBehind = this.hasMoreToRead = true;
    this.watchTurn(this.engine.clock.now());
  };

  private watchTurn(now: number): number {
    if (this.turnStart === undefined) setImmediate(this.endTurn);
    return (this.turnStart ??= now);
  }

  private readonly endTurn = (): void => {
    const { hasMoreToRead } = this;
    const now = this.engine.clock.now();
    const length = now - this.turnStart!;
    this.turnStart = undefined;
    this.hasMoreToRead = false;
    if (this.parked.size === 0) {
      // A lone connection is no backlog, but one in each of two turns may be.
      this.isBehind = length >= SLICE || (hasMoreToRead && this.acceptedLastTurn);
      this.acceptedLastTurn = hasMoreToRead;
      if (this.isBehind || hasMoreToRead) this.watchTurn(now);
      else this.parked.forgetOverload();
      return;
    }
    const reading = now - (this.readingSince ??= now);
    const longestReading = this.parked.size < FLOOD.parked ? SLICE : FLOOD.reading;
    if (hasMoreToRead && reading < longestReading) return void this.watchTurn(now);
    this.readingSince = undefined;
    this.sliceStart = now;
    this.otherWork = reading + length;
    this.startNext();
  };

  private readonly startNext = (): void => {
    const { parked } = this;
    const now = this.engine.clock.now();
    const longest = parked.nextOutranksOthers ? LONGEST_RANKED_SLICE : LONGEST_SLICE;
    this.isBehind = now - this.sliceStart >= Math.min(Math.max(this.otherWork, SLICE), longest);
    if (this.isBehind || (parked.size > 0 && !this.pacer.mayStart())) return this.endSlice(now);
    let request = parked.takeNext(now);
    for (; request && parked.isTooLate(request, now); request = parked.takeNext(now))
      this.refuse(request, now);
    this.load.parked = parked.size;
    if (request === undefined) return;

    // Nest runs the handler in promise callbacks, so its time shows only when they are all done.
    queueMicrotask(() => process.nextTick(this.startNext));
    if (request.callerHasLeft) return;
    this.countStart(request.priority, request.response);
    request.runInAsyncScope(request.begin);
  };

  /** Refusals come last, so that a flood of them delays no request that can be served. */
  private endSlice(now: number): void {
    const { parked } = this;
    for (let late = parked.takeExpired(now); late; late = parked.takeExpired(now))
      this.refuse(late, now);
    this.load.parked = parked.size;
    if (this.isBehind) this.watchTurn(now);
    else this.pause();
  }

  /** Lets the loop sleep while the pacer holds requests back. */
  private pause(): void {
    if (this.isPausing) return;
    this.isPausing = true;
    setTimeout(() => {
      this.isPausing = false;
      this.watchTurn(this.engine.clock.now());
    }, 1);
  }

  private countStart(priority: PriorityName, response: RawResponse): void {
    this.load.served[priority]++;
    this.pacer.started();
    response.on('close', this.pacer.ended);
  }

  private refuse(request: ParkedRequest, now: number): void {
    if (request.callerHasLeft) return;
    this.load.shed[request.priority]++;
    request.runInAsyncScope(sendRefusal, undefined, request.reply, request.response);
    if (!this.log.allows('shed', now)) return;
    this.log.write(
      'shed',
      'warn',
      `The process is overloaded, and refused a ${request.priority} request`,
    );
  }
}
