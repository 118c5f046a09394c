import type { AxiosResponse } from 'axios';
import type { ClientResponse, SendRequest } from '../../services/transport-options.js';
import type { Sending } from '../transport/sending.js';
import type { ServiceTransport } from '../transport/service-transport.js';
import type { Agents } from './agents.js';
import { encodeBody, requestOf, type AxiosCall } from './axios-call.js';
import { settle, type AxiosReply } from './axios-reply.js';
import { AxiosRequest } from './axios-request.js';
import { sendOverDispatcher } from './over-dispatcher.js';

/** Takes an `HttpService` request through the transport's layers, and answers as an adapter would. */
export async function sendToService(
  call: AxiosCall,
  sending: Sending,
  transport: ServiceTransport,
  agents: Agents,
): Promise<AxiosResponse> {
  const { wire, interceptors, tokens } = transport.parts;
  const headers = transport.headers();
  let request = requestOf(call, headers instanceof Promise ? await headers : headers);
  if (interceptors.length > 0) request = await encodeBody(request);

  let last: { reply: AxiosReply; response: ClientResponse } | undefined;
  const carry: SendRequest = async (ready) => {
    const reply = await (wire.dispatcher
      ? sendOverDispatcher(call, ready, sending, wire)
      : new AxiosRequest(call, ready, sending, agents).send());
    if (tokens !== undefined) reply.hideRequest();
    if (typeof reply.ending !== 'number') reply.unwrap();
    const { status, headers, data } = reply.response!;
    last = {
      reply,
      response: { status, headers: headers as ClientResponse['headers'], body: data },
    };
    return last.response;
  };
  const response = await transport.sendOver(carry, request, sending);
  try {
    const isUntouched = response === last?.response && interceptors.length === 0;
    return isUntouched
      ? last!.reply.unwrap()
      : settle(call.axios, call.config, response, last?.reply.response);
  } catch (error) {
    if (!sending.wasRefused(response)) throw error;
    last?.reply.discard();
    throw sending.errorFor(response, wire.clock);
  }
}
