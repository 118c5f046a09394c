import { Controller, Get, Injectable, Module, ServiceUnavailableException } from '@nestjs/common';
import { ApiOkResponse, ApiProperty } from '@nestjs/swagger';
import { setTimeout } from 'node:timers/promises';
import type { Product } from './product.js';

/** A product, as the service's OpenAPI document describes it. */
class ProductDto implements Product {
  @ApiProperty() id!: number;
  @ApiProperty() name!: string;
  @ApiProperty() price!: number;
}

const CATALOGUE: Product[] = [
  { id: 1, name: 'Anchor', price: 120 },
  { id: 2, name: 'Buoy', price: 35 },
  { id: 3, name: 'Compass', price: 18 },
];

@Injectable()
export class Condition {
  current: 'healthy' | 'slow' | 'failing' = 'healthy';
}

@Controller('products')
class ProductController {
  constructor(private readonly condition: Condition) {}

  @Get()
  @ApiOkResponse({ type: [ProductDto] })
  async list(): Promise<Product[]> {
    if (this.condition.current === 'failing') throw new ServiceUnavailableException();
    if (this.condition.current === 'slow') await setTimeout(3000, undefined, { ref: false });
    return CATALOGUE;
  }
}

/** The dependency. It knows nothing of resilience. */
@Module({ controllers: [ProductController], providers: [Condition] })
export class ProductModule {}
