import type { INestApplication } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { Condition, ProductModule } from './product.module.js';

export const MODES = ['healthy', 'slow', 'failing', 'stopped'] as const;
export type Mode = (typeof MODES)[number];

/** One running copy of the product service. It comes back on the port that it first had. */
export class ProductInstance {
  url: string = '';
  private app: INestApplication | undefined = undefined;
  private lastChange: Promise<void> = Promise.resolve();

  /** Changes take turns, so that two requests cannot both start the instance. */
  setMode(mode: Mode): Promise<void> {
    const change = (): Promise<void> => (mode === 'stopped' ? this.stop() : this.serve(mode));
    return (this.lastChange = this.lastChange.then(change, change));
  }

  private async serve(condition: Condition['current']): Promise<void> {
    if (this.app === undefined) {
      const app = await NestFactory.create(ProductModule, {
        logger: ['warn', 'error'],
        forceCloseConnections: true,
      });
      await app.listen(this.url ? new URL(this.url).port : 0, '127.0.0.1');
      this.url = await app.getUrl();
      this.app = app;
    }
    this.app.get(Condition).current = condition;
  }

  private async stop(): Promise<void> {
    await this.app?.close();
    this.app = undefined;
  }
}
