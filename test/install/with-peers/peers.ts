// An app that uses HttpService and Terminus.
import { HttpModule, HttpService } from '@nestjs/axios';
import { Controller, Get, Module } from '@nestjs/common';
import { ModuleRef, NestFactory } from '@nestjs/core';
import { HealthCheckService, HttpHealthIndicator, TerminusModule } from '@nestjs/terminus';
import { ResilienceModule, Resilient } from 'nestjs-breakwater';
import { firstValueFrom } from 'rxjs';

@Controller()
class OrdersController {
  constructor(
    private readonly http: HttpService,
    private readonly health: HealthCheckService,
    private readonly modules: ModuleRef,
  ) {}

  @Get('orders')
  @Resilient({ fallback: () => [] })
  async list(): Promise<string[]> {
    return (await firstValueFrom(this.http.get<string[]>('http://products/products'))).data;
  }

  // Terminus 11's indicator cannot be made in a bundle, so the boot does not ask for it.
  @Get('ping')
  async ping(): Promise<unknown> {
    const indicator = await this.modules.resolve(HttpHealthIndicator, undefined, { strict: false });
    return this.health.check([() => indicator.pingCheck('products', 'http://products/')]);
  }
}

@Module({
  imports: [
    HttpModule,
    TerminusModule,
    ResilienceModule.forRoot({
      services: { products: { urls: [process.env.PRODUCTS_URL!] } },
      endpoints: { health: true, dashboard: true, metrics: true },
    }),
  ],
  controllers: [OrdersController],
})
class PeersModule {}

void NestFactory.create(PeersModule).then((app) => app.listen(process.env.PORT!, '127.0.0.1'));
