import { Module, type DynamicModule } from '@nestjs/common';
import { ResilienceModule } from 'nestjs-breakwater';
import { HelloController } from './hello/hello.controller.js';
import { LoopbackGuard } from './loopback.guard.js';
import { OrderController } from './orders/order.controller.js';
import { ProductClient, ProductFallback } from './orders/product.client.js';
import { Bank } from './payments/bank.js';
import { PaymentsController } from './payments/payments.controller.js';

@Module({
  controllers: [OrderController, HelloController, PaymentsController],
  providers: [ProductClient, ProductFallback, Bank],
})
export class OrderServiceModule {
  static calling(productUrls: string[]): DynamicModule {
    return {
      module: OrderServiceModule,
      imports: [
        ResilienceModule.forRoot({
          services: { 'product-service': { urls: productUrls } },
          inbound: { deadline: true, cancelOnDisconnect: true, shed: true },
          endpoints: {
            health: true,
            metrics: true,
            stream: true,
            dashboard: true,
            admin: true,
            guards: [LoopbackGuard],
          },
        }),
      ],
    };
  }
}
