import {
  Activity,
  withoutStack,
  type Attempt,
  type Execution,
  type Timer,
} from '../engine/index.js';
import { NoInstanceError } from '../errors.js';
import type { BalancedRequest, Delivery, Ending } from './balanced-request.js';
import type { Instance } from './instance.js';
import type { Service } from './service.js';

const FAILOVER_AFTER: readonly Ending[] = ['reset', 429, 502, 503, 504];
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
  const { balancer, clock, refresher } = service;
  const { attempt } = request;
  const execution = attempt?.execution;
  if (balancer.instances.length === 0) await refresher?.hurry();

  let now = clock.now();
  const latencies = balancer.latenciesOf(request.operation);
  const usedByCall = usedInstancesOf(attempt);
  let instance = balancer.pickFirst(now, latencies, usedByCall);
  if (instance === undefined)
    throw withoutStack(
      () => new NoInstanceError(execution?.command.key ?? 'A request', service.name),
    );
  if (execution === undefined) service.budget.earn(now);

  // Each request of a first attempt has its own failovers. Later attempts get what is left.
  let failovers = execution !== undefined && execution.attempts > 1 ? execution.resends : 0;
  let tried: Set<Instance> | undefined;
  let newConnection = false;
  let wasShed = false;
  let lookedUp = false;
  for (;;) {
    if (usedByCall?.size === MOST_REMEMBERED) usedByCall.clear();
    usedByCall?.add(instance);
    const othersLeft = balancer.instances.length > (tried?.size ?? 0) + 1;
    const mayMoveOn = othersLeft && service.settings.failover !== 0;
    const connectLimit = mayMoveOn ? limitConnecting(service, request, now) : undefined;
    const send = balancer.begin(instance, latencies, now);
    const delivery = await request.sendTo(instance.address, now, mayMoveOn, newConnection);
    connectLimit?.cancel();
    now = clock.now();
    const { ending, shed = false } = delivery;

    // The server may have closed an idle connection just then, which is no failure of its own.
    if (ending === 'reset' && delivery.reused && !newConnection && mayResend(request, false)) {
      balancer.end(send, now);
      delivery.discard?.();
      newConnection = true;
      continue;
    }
    service.record(
      send,
      delivery,
      ending === 'withdrawn' && timedOut(attempt, now - send.sentAt),
      now,
    );

    const unsent = ending === 'unsent';
    if (!unsent && !FAILOVER_AFTER.includes(ending)) return delivery;
    if (service.settings.failover === 0 || !mayResend(request, unsent || shed)) return delivery;
    if (!unsent && (wasShed || failovers >= failoversOf(service, attempt))) return delivery;

    instance = balancer.pick(now, latencies, (tried ??= new Set()).add(instance));
    if (instance === undefined && unsent && refresher !== undefined && !lookedUp) {
      lookedUp = true;
      await refresher.recheck();
      now = clock.now();
      if (mayResend(request, true)) instance = balancer.pick(now, latencies, tried);
    }
    // A request that was never sent adds no load, so it spends neither failovers nor the budget.
    if (instance === undefined || (!unsent && !spend(service, attempt, now))) return delivery;
    delivery.discard?.();
    newConnection = false;
    wasShed ||= shed;
    if (!unsent) failovers++;
    if (execution !== undefined) execution.resends = Math.max(execution.resends, failovers);
  }
}

/** A machine that has gone refuses nothing, so the wait for it must leave time for another. */
function limitConnecting(service: Service, request: BalancedRequest<Delivery>, now: number): Timer {
  const limit = Math.min((request.attempt?.timeout ?? Infinity) / 2, LONGEST_CONNECT);
  const moveOn = (): void => {
    if (mayResend(request, true)) request.stopConnecting();
  };
  return service.watchdog.setDeadline(moveOn, limit, now);
}

/** @param neverBegan No instance has begun the work that the request asks for. */
function mayResend(request: BalancedRequest<Delivery>, neverBegan: boolean): boolean {
  return neverBegan ? request.resendable() !== 'never' : request.resendable() === 'always';
}

const usedInstances = new WeakMap<Execution, Set<Instance>>();

/** Retries and hedges prefer an instance that the call has not used. */
function usedInstancesOf(attempt: Attempt | undefined): Set<Instance> | undefined {
  if (attempt === undefined) return undefined;
  const { retry, hedge } = attempt.options;
  if (retry === false && hedge === false) return undefined;
  if (!usedInstances.has(attempt.execution)) usedInstances.set(attempt.execution, new Set());
  return usedInstances.get(attempt.execution);
}

/** A hedge's loser, a cancelled call and a request that had little time are no failure of an instance's. */
function timedOut(attempt: Attempt | undefined, ran: number): boolean {
  return attempt !== undefined && attempt.timedOut && ran >= attempt.timeout / 2;
}

/** Failovers do not multiply with retries: a call sends no more than the larger of the two allows. */
function failoversOf(service: Service, attempt: Attempt | undefined): number {
  const { failover = 1 } = service.settings;
  if (attempt === undefined) return failover;
  const { plan, attempts } = attempt.execution;
  const { retry } = plan.options;
  const mostSends = Math.max(retry === false ? 1 : retry.attempts, 1 + failover);
  return Math.min(failover, mostSends - attempts);
}

function spend(service: Service, attempt: Attempt | undefined, now: number): boolean {
  return attempt?.execution.command.spend(Activity.failovers, now) ?? service.budget.trySpend(now);
}
