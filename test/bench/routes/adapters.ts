import type { AbstractHttpAdapter } from '@nestjs/core';
import { ExpressAdapter } from '@nestjs/platform-express';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { NodeAdapter } from '@nestjs/platform-node';

export type Platform = 'express' | 'fastify' | 'node';

export const ADAPTERS: Record<Platform, () => AbstractHttpAdapter<any, any, any>> = {
  express: () => new ExpressAdapter(),
  fastify: () => new FastifyAdapter(),
  node: () => new NodeAdapter(),
};
