import { Injectable } from '@nestjs/common';
import { CommandRegistry } from '../../commands/command-registry.js';
import type { ManagedCommand } from '../../commands/managed-command.js';
import {
  callAsPromise,
  identityOf,
  Operation,
  type Attempt,
  type Plan,
} from '../../engine/index.js';
import type { FetchFactory, FetchOptions } from '../../nest/fetch-factory.js';
import { asPromise } from '../../nest/observables/as-promise.js';
import { commandFor, overridesFor, recoveryFor } from '../../nest/run-target.js';
import { ServiceDirectory } from '../../services/service-directory.js';
import type { ClientRequest } from '../../services/transport-options.js';
import { ofAnyUndici } from '../transport/any-undici.js';
import type { AnyDispatcher } from '../transport/exchange.js';
import { isRedirect } from '../transport/redirect.js';
import { isIdempotent, isWrite } from '../transport/methods.js';
import { Sending } from '../transport/sending.js';
import type { Reading } from '../transport/transport.js';
import { Transports } from '../transport/transports.js';
import { bodyOf, headersOf } from './read-request.js';
import { FetchReply, toResponse } from './to-response.js';

/** As in the standard. */
const MOST_REDIRECTS = 20;
const STREAMED: Reading = { streamed: true, decode: (bytes) => bytes };
/** A cache can keep bytes, but not a stream. */
const WHOLE: Reading = { ...STREAMED, streamed: false };

/** The engine must see a failing status as an error, but `fetch` returns it. */
const repliesOfErrors = new WeakMap<object, FetchReply>();

interface FetchRequest extends Omit<ClientRequest, 'path'> {
  readonly url: URL;
  readonly redirect: Request['redirect'];
  readonly dispatcher: AnyDispatcher | undefined;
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
  ) {}

  create(options: FetchOptions): typeof fetch {
    const managed = commandFor(this.registry, options.key, options, 'createFetch');
    const protectedFetch: typeof fetch = async (input, init) => {
      // The standard's own checks and defaults. We follow the signal ourselves.
      const standard = new Request(input, init?.signal ? { ...init, signal: null } : init);
      const url = new URL(standard.url);
      if (!/^https?:$/.test(url.protocol)) return fetch(standard);
      url.hash = '';
      const { method, redirect } = standard;
      const headers = headersOf(standard);
      const body = standard.body === null ? undefined : await bodyOf(standard, init?.body);
      const dispatcher =
        init?.dispatcher && ofAnyUndici(init.dispatcher as unknown as AnyDispatcher);
      const aborter = init?.signal === undefined && input instanceof Request ? input : (init ?? {});

      const request = { method, url, headers, body, redirect, dispatcher };
      const operation = this.operationFor(
        managed,
        { ...options, signal: aborter.signal ?? undefined },
        request,
        identityOf(protectedFetch),
      );
      let answer: unknown;
      try {
        // These are what `keyBy` and `partitionBy` get, and what a cache compares.
        const args = [url.href, { method, headers, redirect }];
        answer = await callAsPromise(managed.command, operation, undefined, args);
      } catch (error) {
        answer = repliesOfErrors.get(error as object);
        if (answer === undefined) throw error;
      }
      if (!(answer instanceof FetchReply)) return answer as Response;
      if (redirect === 'error' && isRedirect(answer.response.status))
        throw new TypeError('The reply is a redirect, and the request allows none');
      return toResponse(answer, { method, url: url.href, aborter });
    };
    return protectedFetch;
  }

  private operationFor(
    managed: ManagedCommand,
    options: FetchOptions & { signal: AbortSignal | undefined },
    request: FetchRequest,
    cacheSpace: string,
  ): Operation {
    const { command } = managed;
    const hasCache = command.plan.options.cache !== false;
    const isCached = hasCache && (request.method === 'GET' || request.method === 'HEAD');
    const recovery = recoveryFor(managed, options.fallback);
    return new Operation({
      invoke: (_receiver, _args, attempt) =>
        this.send(request, attempt, isCached ? WHOLE : STREAMED),
      fallback: recovery && ((_receiver, _args, error) => asPromise(recovery(error as Error))),
      overrides: overridesFor(managed, options),
      ownPlan: hasCache && !isCached ? () => withoutCache(command.plan) : undefined,
      isWrite: isWrite(request.method),
      cacheSpace,
    });
  }

  private async send(
    request: FetchRequest,
    attempt: Attempt,
    reading: Reading,
  ): Promise<FetchReply> {
    const { method, url, body } = request;
    const service = this.directory.find(url.hostname);
    const transport = this.transports.of(service);
    const operation = `${attempt.command.key} ${method}`;
    const sending = new Sending(
      attempt,
      undefined,
      attempt,
      operation,
      isIdempotent(method, attempt, service, this.registry),
    );
    sending.address = service ? undefined : { origin: url.origin, basePath: '' };
    sending.dispatcher = request.dispatcher;
    sending.mostRedirects = request.redirect === 'follow' ? MOST_REDIRECTS : 0;
    try {
      const headers = Object.assign(await transport.headers(), request.headers);
      headers.accept ??= '*/*';
      // Some APIs refuse a request that has none, and this is what Node's `fetch` sends.
      headers['user-agent'] ??= 'node';
      const path = url.pathname + url.search;
      const response = await transport.sendOverUndici(
        { method, path, headers, body },
        sending,
        reading,
      );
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
