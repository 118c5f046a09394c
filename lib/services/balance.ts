import {
  Activity,
  withoutStack,
  type Attempt,
  type Execution,
  type Timer,
} from '../engine/index.js';
import { NoInstanceError } from '../errors.js';
import type { Address, Instance } from './instance.js';
import type { Service } from './service.js';

/**
 * How a request to one instance ended: with a status, or
 * - `unsent`: no connection was made;
 * - `reset`: the connection ended before the reply did;
 * - `failed`: the instance was too slow, or did not speak HTTP;
 * - `withdrawn`: this side gave up, or could not send it.
 */
export type Ending = number | 'unsent' | 'reset' | 'failed' | 'withdrawn';

export interface Delivery {
  readonly ending: Ending;
  /** Frees what a reply holds, when another instance's takes its place. */
  discard?(): void;
}

/** A request that any instance of a service can answer. */
export interface BalancedRequest<D extends Delivery> {
  /** Absent outside a protected call. */
  readonly attempt: Attempt | undefined;
  /** `'never'` is for a body that can be read only once. */
  resendable(): 'always' | 'unsent' | 'never';
  /** It must not reject. `mayMoveOn` says that `stopConnecting` may follow. */
  sendTo(address: Address, now: number, mayMoveOn: boolean): Promise<D>;
  /** Ends the latest send as `unsent`, if it still has no connection. */
  stopConnecting(): void;
}

const FAILOVER_AFTER: readonly Ending[] = ['reset', 502, 503, 504];
/** Bounds the memory of a call whose body makes requests without end. */
const MOST_REMEMBERED = 16;
/** Long enough for TCP to make up for one lost packet. */
const LONGEST_CONNECT = 2000;

/** What `stopConnecting` ends a request with. It has the fields of Node's own. */
export function connectTimeout(): Error {
  return Object.assign(new Error('connect ETIMEDOUT'), { code: 'ETIMEDOUT', syscall: 'connect' });
}

/** Sends a request to the best instance, and on to others for as long as that is safe. */
export async function balance<D extends Delivery>(
  service: Service,
  request: BalancedRequest<D>,
): Promise<D> {
  const { balancer, clock } = service;
  const { attempt } = request;
  const execution = attempt?.execution;
  if (balancer.instances.length === 0) await service.refresher?.hurry();

  let now = clock.now();
  const usedByCall = usedInstancesOf(attempt);
  let instance = balancer.pick(now, usedByCall) ?? balancer.pick(now, undefined);
  if (instance === undefined)
    throw withoutStack(
      () => new NoInstanceError(execution?.command.key ?? 'A request', service.name),
    );
  if (execution === undefined) service.budget.earn(now);

  // Each request of a first attempt has its own failovers. Later attempts get what is left.
  let resends = execution !== undefined && execution.attempts > 1 ? execution.resends : 0;
  const tried: Instance[] = [];
  for (;;) {
    const sentAt = now;
    const { ejections } = instance;
    tried.push(instance);
    if (usedByCall !== undefined && usedByCall.push(instance) > MOST_REMEMBERED) usedByCall.shift();
    instance.inFlight++;
    const mayMoveOn =
      balancer.instances.length > tried.length && resends < failoversOf(service, attempt);
    const patience = mayMoveOn ? limitConnecting(service, request, tried, now) : undefined;
    const delivery = await request.sendTo(instance.address, now, mayMoveOn);
    patience?.cancel();
    const { ending } = delivery;
    instance.inFlight--;
    now = clock.now();

    if (typeof ending === 'number' && ending < 500) {
      instance.recordSuccess(ejections);
      return delivery;
    }
    if (ending !== 'withdrawn' || timedOut(attempt, now - sentAt))
      service.recordFailure(instance, ejections, now);
    if (!isSafeToResend(request, ending) || resends >= failoversOf(service, attempt))
      return delivery;
    // In a rolling restart the ejected instance is the one that is back, and asking costs nothing.
    instance = balancer.pick(now, tried);
    if (ending === 'unsent') instance ??= balancer.pick(now, tried, true);
    if (instance === undefined || (ending !== 'unsent' && !spend(service, attempt, now)))
      return delivery;
    delivery.discard?.();
    resends++;
    if (execution !== undefined) execution.resends = Math.max(execution.resends, resends);
  }
}

/** A machine that has gone refuses nothing, so the wait for it must leave time for another. */
function limitConnecting(
  { balancer, clock, watchdog }: Service,
  request: BalancedRequest<Delivery>,
  tried: readonly Instance[],
  now: number,
): Timer {
  const limit = Math.min((request.attempt?.timeout ?? Infinity) / 2, LONGEST_CONNECT);
  const moveOn = (): void => {
    if (isSafeToResend(request, 'unsent') && balancer.pick(clock.now(), tried) !== undefined)
      request.stopConnecting();
  };
  return watchdog.setDeadline(moveOn, limit, now);
}

const usedInstances = new WeakMap<Execution, Instance[]>();

/** Retries and hedges prefer an instance that the call has not used. */
function usedInstancesOf(attempt: Attempt | undefined): Instance[] | undefined {
  if (attempt === undefined) return undefined;
  const { retry, hedge } = attempt.options;
  if (retry === false && hedge === false) return undefined;
  if (!usedInstances.has(attempt.execution)) usedInstances.set(attempt.execution, []);
  return usedInstances.get(attempt.execution);
}

/** A hedge's loser, a cancelled call and a request that had little time say nothing of an instance. */
function timedOut(attempt: Attempt | undefined, ran: number): boolean {
  return attempt !== undefined && attempt.timedOut && ran >= attempt.timeout / 2;
}

function isSafeToResend(request: BalancedRequest<Delivery>, ending: Ending): boolean {
  if (ending === 'unsent') return request.resendable() !== 'never';
  return FAILOVER_AFTER.includes(ending) && request.resendable() === 'always';
}

/** Failovers do not multiply with retries: a call sends no more than the larger of the two allows. */
function failoversOf(service: Service, attempt: Attempt | undefined): number {
  const { failover = 1 } = service.settings;
  if (attempt === undefined) return failover;
  if (attempt.aborted) return 0;
  const { plan, attempts } = attempt.execution;
  const { retry } = plan.options;
  const mostSends = Math.max(retry === false ? 1 : retry.attempts, 1 + failover);
  return Math.min(failover, mostSends - attempts);
}

function spend(service: Service, attempt: Attempt | undefined, now: number): boolean {
  return attempt?.execution.command.spend(Activity.failovers, now) ?? service.budget.trySpend(now);
}
