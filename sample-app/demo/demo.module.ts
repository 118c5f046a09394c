import { Inject, Module, type DynamicModule, type OnApplicationShutdown } from '@nestjs/common';
import { OrderServiceModule } from '../order-service.module.js';
import { ProductInstance } from '../products/product-instance.js';
import { INSTANCES, OutageController } from './outage.controller.js';
import { OverloadController } from './overload.controller.js';

/** The order service, with three product instances that it can break. */
@Module({ controllers: [OutageController, OverloadController] })
export class DemoModule implements OnApplicationShutdown {
  constructor(@Inject(INSTANCES) private readonly instances: ProductInstance[]) {}

  static async withProducts(): Promise<DynamicModule> {
    const instances = [1, 2, 3].map(() => new ProductInstance());
    await Promise.all(instances.map((instance) => instance.setMode('healthy')));
    return {
      module: DemoModule,
      imports: [OrderServiceModule.calling(instances.map((instance) => instance.url))],
      providers: [{ provide: INSTANCES, useValue: instances }],
    };
  }

  async onApplicationShutdown(): Promise<void> {
    await Promise.all(this.instances.map((instance) => instance.setMode('stopped')));
  }
}
