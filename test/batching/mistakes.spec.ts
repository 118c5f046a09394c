import { Injectable } from '@nestjs/common';
import { Batched, Resilient } from 'nestjs-breakwater';
import { Observable, of } from 'rxjs';
import { expect, it } from 'vitest';
import { startContext } from '../support/app.js';

// The type check of the tests fails if one of the lines marked below compiles.
@Injectable()
class Wrong {
  // @ts-expect-error: no such method
  @Batched({ method: 'lsit' })
  async misspelt(id: number) {
    return id;
  }

  // @ts-expect-error: two arguments
  @Batched({ method: 'list' })
  async two(id: number, _lang: string) {
    return id;
  }

  // @ts-expect-error: not a Promise
  @Batched({ method: 'list' })
  stream(id: number): Observable<number> {
    return of(id);
  }

  // @ts-expect-error: not a list method
  @Batched({ method: 'itself' })
  async itself(id: number) {
    return id;
  }

  // @ts-expect-error: the list method takes numbers
  @Batched({ method: 'list' })
  async wrongArgument(id: string) {
    return id.length;
  }

  // @ts-expect-error: the list method gives numbers
  @Batched({ method: 'list' })
  async wrongResult(id: number) {
    return String(id);
  }

  // @ts-expect-error: an unknown option
  @Batched({ method: 'list', window: 'soon', maxSize: 0, scop: 'app' })
  async options(id: number) {
    return id;
  }

  @Resilient({ timeout: 'never' })
  protected async list(ids: number[]) {
    return ids;
  }
}

@Injectable()
class Right {
  @Batched({ method: 'list' })
  async get(id: number) {
    return id;
  }

  protected async list(ids: readonly number[]) {
    return ids;
  }
}

it('stops the boot with every mistake, beside those of other decorators', async () => {
  const { mistakes } = await startContext({ providers: [Wrong] }).catch((error) => error);
  expect(mistakes.toSorted()).toEqual([
    expect.stringMatching(/^Wrong.itself @Batched: method must name the list method/),
    expect.stringMatching(/^Wrong.list: timeout must be/),
    expect.stringMatching(/^Wrong.misspelt @Batched: method names "lsit", which is not a method/),
    expect.stringMatching(/^Wrong.options @Batched: maxSize must be a whole number, 1 or more/),
    expect.stringMatching(/^Wrong.options @Batched: scop is not an option.*scope/),
    expect.stringMatching(/^Wrong.options @Batched: window must be a duration/),
    'Wrong.stream @Batched: the method must return a Promise',
    'Wrong.two @Batched: the method must take one argument',
  ]);
});

it.each([{ context: false }, { interceptor: false }])('needs the request scope: %o', (options) =>
  expect(
    startContext({
      options,
      providers: [{ provide: 'made', useFactory: async () => new Right() }],
    }),
  ).rejects.toThrow('Right.get @Batched: scope "request" needs the request scope'),
);
