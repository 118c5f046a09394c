import 'reflect-metadata';
import type { INestApplication, LoggerService, ModuleMetadata } from '@nestjs/common';
import { ExpressAdapter } from '@nestjs/platform-express';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { NodeAdapter } from '@nestjs/platform-node';
import { Test } from '@nestjs/testing';
import {
  ResilienceModule,
  ResilienceService,
  type ResilienceModuleOptions,
} from 'nestjs-breakwater';
import { ManualClock, ResilienceTestingModule } from 'nestjs-breakwater/testing';
import { inspect } from 'node:util';
import { onTestFinished } from 'vitest';

export const PLATFORMS = ['express', 'fastify', 'node'] as const;
export type Platform = (typeof PLATFORMS)[number];

export const ADAPTERS = {
  express: () => new ExpressAdapter(),
  fastify: () => new FastifyAdapter({ forceCloseConnections: true }),
  node: () => new NodeAdapter(),
};

export interface AppSpec extends ModuleMetadata {
  options?: ResilienceModuleOptions;
  /** By default the app runs on a manual clock. */
  realTime?: boolean;
}

/** Keeps what Nest logs, one string a line, each starting with its level. */
export function recordingLogger() {
  const lines: string[] = [];
  const record =
    (level: string) =>
    (...parts: unknown[]) =>
      void lines.push(
        [
          level,
          ...parts.map((part) => (typeof part === 'string' ? part : inspect(part, { depth: 8 }))),
        ].join(' '),
      );
  const logger: LoggerService = {
    log: record('log'),
    warn: record('warn'),
    error: record('error'),
  };
  return { lines, logger };
}

async function compile({ options, realTime, imports = [], ...metadata }: AppSpec) {
  const { lines: logs, logger } = recordingLogger();
  const root = (realTime ? ResilienceModule : ResilienceTestingModule).forRoot(options);
  const module = await Test.createTestingModule({ ...metadata, imports: [root, ...imports] })
    .setLogger(logger)
    .compile();
  const clock = (realTime ? undefined : module.get(ManualClock)) as ManualClock;
  return { module, logs, logger, clock, resilience: module.get(ResilienceService) };
}

/** A Nest application without a server. It closes with the test. */
export async function startContext(spec: AppSpec = {}) {
  const { module, ...rest } = await compile(spec);
  await module.init();
  onTestFinished(() => module.close());
  return { app: module, ...rest };
}

/** A Nest application that listens on loopback. It closes with the test. */
export async function startApp(
  platform: Platform,
  spec: AppSpec = {},
  prepare?: (app: INestApplication) => unknown,
) {
  const { module, logger, ...rest } = await compile(spec);
  const app: INestApplication = module.createNestApplication(ADAPTERS[platform](), {
    logger,
    forceCloseConnections: true,
  });
  await prepare?.(app);
  await app.listen(0, '127.0.0.1');
  onTestFinished(() => app.close());
  return { app, url: await app.getUrl(), ...rest };
}
