import { Body, Delete, Get, Headers, Param, Post, Query } from '@nestjs/common';
import { remote, ResilientClient } from 'nestjs-breakwater';

/** The Java provider. A JVM's first answers are slow. */
@ResilientClient({ name: 'catalog', timeout: '20s' })
export class CatalogClient {
  @Get('port')
  port(): Promise<number> {
    return remote();
  }

  @Get('echo')
  echo(@Query('text') text: string): Promise<string> {
    return remote(text);
  }

  @Get('bytes')
  bytes(): Promise<Buffer> {
    return remote();
  }

  @Get('products/:id')
  product(@Param('id') id: string | number | bigint): Promise<object> {
    return remote(id);
  }

  @Post('products')
  add(@Body() product: object): Promise<string> {
    return remote(product);
  }

  @Delete('products/:id')
  remove(@Param('id') id: number): Promise<void> {
    return remote(id);
  }

  @Get('search')
  search(@Query('ids') ids: Iterable<unknown>, @Query('since') since: Date): Promise<string> {
    return remote(ids, since);
  }

  @Post(':path')
  post(
    @Param('path') path: string,
    @Body() body: object,
    @Headers('content-type') type?: string,
  ): Promise<object> {
    return remote(path, body, type);
  }

  @Get('status/:code')
  fail(@Param('code') code: number): Promise<void> {
    return remote(code);
  }
}
