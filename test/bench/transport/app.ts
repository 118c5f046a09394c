import 'reflect-metadata';
import type { ModuleMetadata } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ResilienceModule } from 'nestjs-breakwater';

/** An application whose service `shop` is at `url`. */
export function startApp(url: string, { imports = [], providers }: ModuleMetadata = {}) {
  const root = ResilienceModule.forRoot({ services: { shop: { urls: [url] } } });
  const module = { module: class App {}, imports: [root, ...imports], providers };
  return NestFactory.createApplicationContext(module, { logger: false });
}
