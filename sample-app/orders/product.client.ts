import { Get, Injectable } from '@nestjs/common';
import { remote, ResilientClient } from 'nestjs-breakwater';
import type { Product } from '../products/product.js';

@Injectable()
export class ProductFallback {
  list(): Product[] {
    return [];
  }
}

@ResilientClient({
  name: 'product-service',
  fallback: ProductFallback,
  timeout: '500ms',
  // Lower than the default, so that a few requests by hand open the circuit.
  circuitBreaker: { minimumCalls: 5, window: '5s' },
})
export class ProductClient {
  @Get('products')
  list(): Promise<Product[]> {
    return remote();
  }
}
