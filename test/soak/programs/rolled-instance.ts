// A service with default options, which closes its database in `onModuleDestroy`.
import 'reflect-metadata';
import { Body, Controller, Get, Module, Post } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { ResilienceModule } from 'nestjs-breakwater';
import { setTimeout } from 'node:timers/promises';
import { programInput } from '../../bench/harness.js';
import type { InstanceReport } from './messages.js';

const { port, fastify } = programInput<{ port: number; fastify: boolean }>();
const report = (message: InstanceReport) => process.send!(message);

@Controller('items')
class ItemsController {
  private isOpen = true;

  @Get()
  async read() {
    await this.query();
    return {};
  }

  @Post()
  async write(@Body('id') id: string) {
    await this.query();
    report({ type: 'write', id });
    return {};
  }

  onModuleDestroy() {
    this.isOpen = false;
  }

  private async query() {
    await setTimeout(20);
    if (!this.isOpen) throw new Error('The database is closed');
  }
}

@Module({ imports: [ResilienceModule.forRoot()], controllers: [ItemsController] })
class RolledModule {}

const app = fastify
  ? await NestFactory.create(RolledModule, new FastifyAdapter(), { logger: false })
  : await NestFactory.create(RolledModule, { logger: false });
await app.enableShutdownHooks().listen(port, '127.0.0.1');
report({ type: 'listening' });
