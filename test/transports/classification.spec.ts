import { NotFoundException } from '@nestjs/common';
import {
  GrpcNotFoundException,
  GrpcUnavailableException,
  KafkaRetriableException,
  RpcException,
} from '@nestjs/microservices';
import { WsException } from '@nestjs/websockets';
import { GraphQLError } from 'graphql';
import { CircuitOpenError, RemoteCallError } from 'nestjs-breakwater';
import { expect, it } from 'vitest';
import { startContext } from '../support/app.js';

const graphqlError = (extensions: Record<string, unknown>) => new GraphQLError('', { extensions });
const upstream = (status: number) => new RemoteCallError('k', { upstream: { status, body: '' } });
const databaseError = Object.assign(new Error('database is locked'), { code: 5 });

const IGNORED = {
  'an RpcException with a 404': new RpcException({ statusCode: 404 }),
  "an RpcException with this service's own 429": new RpcException({ status: 429 }),
  'an RpcException with a gRPC code': new RpcException({ code: 3 }),
  'an RpcException with a gRPC status': new RpcException({ status: 5 }),
  'an RpcException around an HttpException': new RpcException(new NotFoundException()),
  'an RpcException around an upstream 404': new RpcException(upstream(404)),
  'a GrpcException': new GrpcNotFoundException(),
  'a WsException with a 403': new WsException({ status: 'error', statusCode: 403 }),
  'a GraphQLError with a code': graphqlError({ code: 'BAD_USER_INPUT' }),
  'a GraphQLError with a status': graphqlError({ code: 'TAKEN', http: { status: 409 } }),
};

const FAILURES = {
  'an RpcException with only text': new RpcException('broken'),
  'an RpcException around an upstream 429': new RpcException(upstream(429)),
  'an RpcException around a refusal': new RpcException(new CircuitOpenError('k', 1)),
  "an RpcException around a database's error": new RpcException(databaseError),
  "a database's numbered error": databaseError,
  'a DOMException, whose code is 5': new DOMException('', 'InvalidCharacterError'),
  'a GrpcException for an outage': new GrpcUnavailableException(),
  'a KafkaRetriableException': new KafkaRetriableException('again'),
  'a WsException with only text': new WsException('broken'),
  'a GraphQLError without extensions': new GraphQLError('broken'),
  'a GraphQLError with our code': graphqlError({ code: 'TIMEOUT', status: 504 }),
};

async function outcomeOf(error: unknown) {
  const { resilience } = await startContext();
  return resilience
    .run({ key: 'k', fallback: () => 'fallback' }, () => Promise.reject(error))
    .catch((thrown) => thrown);
}

it.each(Object.entries(IGNORED))('ignores %s', async (_, error) => {
  expect(await outcomeOf(error)).toBe(error);
});

it.each(Object.entries(FAILURES))('counts %s as a failure', async (_, error) => {
  expect(await outcomeOf(error)).toBe('fallback');
});
