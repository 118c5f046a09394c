import { Injectable } from '@nestjs/common';
import * as v from 'valibot';
import { CommandRegistry } from '../../commands/command-registry.js';
import type { ManagedCommand } from '../../commands/managed-command.js';
import { planOfRun } from '../../commands/own-plan.js';
import { callAsPromise, Operation, type Attempt, type Plan } from '../../engine/index.js';
import type { FetchFactory, FetchOptions } from '../../nest/fetch-factory.js';
import { asPromise } from '../../nest/observables/as-promise.js';
import { commandFor, overridesFor, recoveryFor } from '../../nest/run-target.js';
import { parseOrThrow } from '../../options/mistakes.js';
import { duration } from '../../options/schema-parts.js';
import { ServiceDirectory } from '../../services/service-directory.js';
import { HttpServiceHook } from '../axios/http-service-hook.js';
import { isIdempotent, isWrite } from '../transport/methods.js';
import { isRedirect } from '../transport/redirect.js';
import { Sending } from '../transport/sending.js';
import { UNDECODED, type Reading } from '../transport/transport.js';
import { Transports } from '../transport/transports.js';
import { readRequest, type FetchRequest } from './read-request.js';
import { FetchReply, toResponse } from './to-response.js';

/** As in the standard. */
const MOST_REDIRECTS = 20;
/** A cache can keep bytes, but not a stream. */
const WHOLE: Reading = { ...UNDECODED, streamed: false };
/** A health check has its own timeout, and must always ask. */
const PING: FetchOptions = {
  key: 'FetchHealthIndicator.pingCheck',
  timeout: false,
  circuitBreaker: false,
  bulkhead: false,
};

/** The engine must see a failing status as an error, but `fetch` returns it. */
const repliesOfErrors = new WeakMap<object, FetchReply>();

/** What one `createFetch` has fixed. */
interface FetchSettings {
  readonly managed: ManagedCommand;
  /** Without a `cache` or `idempotent` that only another use of its key gave. */
  readonly plan: () => Plan;
  readonly fallback: Operation['fallback'];
  readonly overrides: NonNullable<Operation['overrides']>;
  readonly idleTimeout: number | undefined;
}

function withoutCache(plan: Plan): Plan {
  return { ...plan, options: { ...plan.options, cache: false } };
}

/** Makes `fetch` functions whose requests are protected calls over the transport. */
@Injectable()
export class ProtectedFetchFactory implements FetchFactory {
  constructor(
    private readonly registry: CommandRegistry,
    private readonly directory: ServiceDirectory,
    private readonly transports: Transports,
    hook: HttpServiceHook,
  ) {
    hook.pingFetchFor = (url) =>
      directory.find(URL.parse(String(url))?.hostname ?? '') && this.create(PING);
  }

  create({ idleTimeout, ...options }: FetchOptions): typeof fetch {
    const managed = commandFor(this.registry, options.key, options, 'createFetch');
    const where = `createFetch("${options.key}") idleTimeout`;
    const recovery = recoveryFor(managed, options.fallback);
    const settings: FetchSettings = {
      managed,
      plan: () => planOfRun(managed, options)?.() ?? managed.command.plan,
      fallback: recovery && ((_receiver, _args, error) => asPromise(recovery(error as Error))),
      overrides: overridesFor(managed, options),
      idleTimeout: parseOrThrow(where, v.optional(duration), idleTimeout),
    };
    return async (input, init) => {
      const request = await readRequest(input, init);
      return request instanceof Request ? fetch(request) : this.fetch(request, settings);
    };
  }

  private async fetch(request: FetchRequest, settings: FetchSettings): Promise<Response> {
    const { method, url, headers, redirect } = request;
    const { command } = settings.managed;
    const plan = settings.plan();
    const hasCache = plan.options.cache !== false;
    const isCached = hasCache && (method === 'GET' || method === 'HEAD');
    const signal = request.aborter.signal ?? undefined;
    const operation = new Operation({
      invoke: (_receiver, _args, attempt) =>
        this.send(request, attempt, isCached ? WHOLE : UNDECODED, settings.idleTimeout),
      fallback: settings.fallback,
      overrides: signal ? { ...settings.overrides, signal } : settings.overrides,
      ownPlan: () => (hasCache && !isCached ? withoutCache(plan) : plan),
      isWrite: isWrite(method),
      cacheSpace: isCached ? `${method} ${redirect}` : '',
    });
    let answer: unknown;
    try {
      // These are what `keyBy` and `partitionBy` get, and what a request cache compares.
      answer = await callAsPromise(command, operation, undefined, [url.href, { method, headers }]);
    } catch (error) {
      answer = repliesOfErrors.get(error as object);
      if (answer === undefined) throw error;
    }
    if (!(answer instanceof FetchReply)) return answer as Response;
    if (redirect === 'error' && isRedirect(answer.response.status))
      throw new TypeError('The reply is a redirect, and the request allows none');
    return toResponse(answer, request);
  }

  private async send(
    { method, url, headers: own, body, redirect, dispatcher }: FetchRequest,
    attempt: Attempt,
    reading: Reading,
    idleTimeout: number | undefined,
  ): Promise<FetchReply> {
    const service = this.directory.find(url.hostname);
    const transport = this.transports.of(service);
    const idempotent = isIdempotent(method, attempt, service, this.registry);
    const operation = `${attempt.command.key} ${method}`;
    const sending = new Sending(attempt, undefined, attempt, operation, idempotent);
    sending.address = service ? undefined : { origin: url.origin, basePath: '' };
    sending.dispatcher = dispatcher;
    sending.idleTimeout = idleTimeout;
    sending.mostRedirects = redirect === 'follow' ? MOST_REDIRECTS : 0;
    try {
      const headers = Object.assign(await transport.headers(), own);
      headers.accept ??= '*/*';
      // Some APIs refuse a request that has none, and this is what Node's `fetch` sends.
      headers['user-agent'] ??= 'node';
      const request = { method, path: url.pathname + url.search, headers, body };
      const response = await transport.sendOverUndici(request, sending, reading);
      const reply = new FetchReply(response, sending.statusText, sending.redirectedTo);
      if (response.status < 400) return reply;
      const error = sending.errorFor(response, this.registry.engine.clock);
      repliesOfErrors.set(error, reply);
      throw error;
    } catch (error) {
      if (!sending.arrived) attempt.sentNothing();
      throw error;
    }
  }
}
