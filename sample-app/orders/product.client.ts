import { Get, Injectable } from '@nestjs/common';
import { remote, ResilientClient, Returns } from 'nestjs-breakwater';
import * as v from 'valibot';
import { ProductSchema, type Product } from '../products/product.js';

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
  /** A 200 that is not a list of products, such as a maintenance page, counts as a failure. */
  @Get('products')
  @Returns(v.array(ProductSchema))
  list(): Promise<Product[]> {
    return remote();
  }
}
