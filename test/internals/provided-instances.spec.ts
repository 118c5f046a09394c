import 'reflect-metadata';
import { Inject, Injectable, Module, Scope } from '@nestjs/common';
import { LazyModuleLoader, NestFactory } from '@nestjs/core';
import { currentCall, ResilienceModule, Resilient } from 'nestjs-breakwater';
import { expect, it, onTestFinished } from 'vitest';

class Made {
  @Resilient() async key() {
    return currentCall()?.key;
  }
}

const factories = [
  { provide: 'single', useFactory: async () => new Made() },
  { provide: 'scoped', useFactory: () => new Made(), scope: Scope.REQUEST },
  { provide: 'transient', useFactory: () => new Made(), scope: Scope.TRANSIENT },
  { provide: 'given', useValue: new Made() },
];

it.each(['at boot', 'in a lazy module'])('protects what is provided %s', async (when) => {
  @Injectable()
  class User {
    constructor(@Inject('transient') readonly made: Made) {}
  }
  @Module({ providers: [...factories, User] })
  class Feature {}
  @Module({ imports: [ResilienceModule.forRoot(), ...(when === 'at boot' ? [Feature] : [])] })
  class App {}
  const app = await NestFactory.createApplicationContext(App, { logger: false });
  onTestFinished(() => app.close());
  const feature = when === 'at boot' ? app : await app.get(LazyModuleLoader).load(() => Feature);

  const instances = [
    feature.get('single'),
    feature.get('given'),
    feature.get(User).made,
    await feature.resolve('scoped'),
  ];
  for (const made of instances) expect(await made.key()).toBe('Made.key');
});
