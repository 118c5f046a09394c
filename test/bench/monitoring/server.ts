import 'reflect-metadata';
import { Controller, Get, Module, Param } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ResilienceModule, ResilienceService } from 'nestjs-breakwater';
import { programInput } from '../harness.js';

const watched = programInput<boolean>();

@Controller('orders')
class OrdersController {
  constructor(private readonly resilience: ResilienceService) {}

  @Get(':shard')
  get(@Param('shard') shard: string) {
    return this.resilience.run({ key: shard }, async () => ({ shard }));
  }
}

@Module({
  imports: [
    ResilienceModule.forRoot({
      endpoints: { metrics: watched, stream: watched, dashboard: watched },
    }),
  ],
  controllers: [OrdersController],
})
class AppModule {}

const app = await NestFactory.create(AppModule, { logger: false });
await app.listen(0, '127.0.0.1');
process.on('message', () => {
  const { user, system } = process.cpuUsage();
  process.send!((user + system) / 1e6);
});
process.send!(await app.getUrl());
