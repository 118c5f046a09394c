import { Controller, Get } from '@nestjs/common';
import type { Product } from '../products/product.js';
import { ProductClient } from './product.client.js';

@Controller('order')
export class OrderController {
  constructor(private readonly products: ProductClient) {}

  /** The products, or an empty list while the product service is down. */
  @Get('list')
  list(): Promise<Product[]> {
    return this.products.list();
  }
}
