import type { AxiosResponse, InternalAxiosRequestConfig } from 'axios';
import { ConnectionWatch } from '../../internals/connection-watch.js';
import { balance, connectTimeout } from '../../services/balance.js';
import type { BalancedRequest } from '../../services/balanced-request.js';
import { urlOf, type Address } from '../../services/instance.js';
import type { ClientRequest } from '../../services/transport-options.js';
import { headersFor } from '../request-headers.js';
import { isStream } from '../transport/forwarding.js';
import type { Sending } from '../transport/sending.js';
import { agentOptionFor, closeIdleSockets, usersAgentFor, type Agents } from './agents.js';
import { configWith, type AxiosCall } from './axios-call.js';
import { replyOf, type AxiosReply } from './axios-reply.js';

/** One `HttpService` request to a named service, carried by the user's own adapter. */
export class AxiosRequest implements BalancedRequest<AxiosReply> {
  private connection: ConnectionWatch | undefined = undefined;

  constructor(
    private readonly call: AxiosCall,
    private readonly request: ClientRequest,
    private readonly sending: Sending,
    private readonly agents: Agents,
  ) {}

  get attempt(): Sending['attempt'] {
    return this.sending.attempt;
  }

  get operation(): string {
    return this.sending.operation;
  }

  async send(): Promise<AxiosReply> {
    const { call, request, sending } = this;
    const settleClaim = sending.claim(request.method, isStream(request.body));
    try {
      return await balance(call.service, this);
    } finally {
      settleClaim?.();
    }
  }

  resendable(): 'always' | 'unsent' | 'never' {
    return this.sending.resendable();
  }

  async sendTo(
    address: Address,
    now: number,
    mayMoveOn: boolean,
    newConnection: boolean,
  ): Promise<AxiosReply> {
    const { call, sending } = this;
    const { service, config } = call;
    const usersAgent = usersAgentFor(service, address, config);
    const pools = this.agents.poolsOf(service);
    const generation = usersAgent ? undefined : pools.get(address, now, newConnection);
    if (usersAgent && newConnection) closeIdleSockets(usersAgent, new URL(address.origin).hostname);

    const send = (): Promise<AxiosResponse> => {
      // The request may have been given up while the service was looked up.
      config.cancelToken?.throwIfRequested();
      if (config.signal?.aborted) throw (config.signal as AbortSignal).reason;
      const addressed = this.configFor(address, now);
      if (generation) addressed[agentOptionFor(address)] = generation.pool;
      this.connection = mayMoveOn ? new ConnectionWatch(addressed) : undefined;
      // Axios begins to read a stream before it has a connection.
      sending.streamUsed ||= isStream(addressed.data);
      return call.adapter(addressed);
    };
    sending.redirectedTo = undefined;
    const reply = await replyOf(send, config, sending);
    if (generation) pools.noteReply(generation, reply.draining !== undefined);
    sending.arrived ||= reply.ending !== 'unsent' && !reply.shed;
    sending.shed = reply.shed;
    return reply;
  }

  stopConnecting(): void {
    this.connection?.stopConnecting(connectTimeout());
  }

  private configFor(address: Address, now: number): InternalAxiosRequestConfig {
    const { call, request, sending } = this;
    const { service, config, ownHeaders } = call;
    const headers = headersFor(address, request.headers, sending.timeLeft(now));
    const addressed = configWith(call, { ...request, headers }, urlOf(address));
    addressed.beforeRedirect = (options, ...details) => {
      sending.redirectedTo = options.href as string;
      if (!service.hasInstanceAt(new URL(sending.redirectedTo).origin)) {
        // Another host gets nothing that the service's options or its layers added.
        const sent = options.headers as Record<string, unknown>;
        for (const name of Object.keys(sent))
          if (headers[name.toLowerCase()] !== ownHeaders[name.toLowerCase()]) delete sent[name];
        const agents = options.agents as Record<string, unknown>;
        if (agents.http === addressed.httpAgent) agents.http = config.httpAgent;
        if (agents.https === addressed.httpsAgent) agents.https = config.httpsAgent;
      }
      config.beforeRedirect?.(options, ...details);
    };
    return addressed;
  }
}
