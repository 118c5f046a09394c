import 'reflect-metadata';
import { NestFactory } from '@nestjs/core';
import { DemoModule } from './demo/demo.module.js';
import { sendLightTraffic } from './demo/traffic.js';

const app = await NestFactory.create(await DemoModule.withProducts(), {
  logger: ['warn', 'error'],
});
app.enableShutdownHooks();
await app.listen(process.env.PORT ?? 3000, '127.0.0.1');
const url = await app.getUrl();
sendLightTraffic(url);

console.log(`
The order service is listening on ${url}

Watch
  ${url}/resilience    the live dashboard
  ${url}/health        names the open circuits

Call
  curl ${url}/order/list    products, or [] while the product service is down
  curl ${url}/hello         0 to 200 ms of work under a 100 ms timeout
  curl ${url}/hello2        the same, as a command class
  curl ${url}/payments/alice/balance
  curl ${url}/payments/down/balance      the class's default fallback
  curl ${url}/payments/down/limit        its own fallback and circuit settings
  curl ${url}/payments/down/statement    a chained fallback
  curl ${url}/payments/down/audit        not protected: a plain 500

Break the product service, and mend it (add ?instance=1 for one of its three instances)
  curl -X POST ${url}/demo/products/stopped
  curl -X POST ${url}/demo/products/slow
  curl -X POST ${url}/demo/products/failing
  curl -X POST ${url}/demo/products/healthy

Overload this service for ten seconds: browsing is refused while payments stay up
  curl -X POST ${url}/demo/overload
`);
