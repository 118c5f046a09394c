import {
  BadRequestException,
  Controller,
  HttpCode,
  Inject,
  Param,
  Post,
  Query,
} from '@nestjs/common';
import { MODES, type Mode, type ProductInstance } from '../products/product-instance.js';

export const INSTANCES = Symbol('product instances');

/** Breaks and mends the product service: all of its instances, or one with `?instance=1`. */
@Controller('demo/products')
export class OutageController {
  constructor(@Inject(INSTANCES) private readonly instances: ProductInstance[]) {}

  @Post(':mode')
  @HttpCode(200)
  async set(
    @Param('mode') mode: Mode,
    @Query('instance') only?: string,
  ): Promise<{ mode: Mode; instances: string[] }> {
    const chosen = this.instances.filter(
      (_, index) => only === undefined || only === String(index + 1),
    );
    if (!MODES.includes(mode)) throw new BadRequestException(`The modes are ${MODES.join(', ')}`);
    if (chosen.length === 0)
      throw new BadRequestException(`The instances are 1 to ${this.instances.length}`);
    await Promise.all(chosen.map((instance) => instance.setMode(mode)));
    return { mode, instances: chosen.map((instance) => instance.url) };
  }
}
