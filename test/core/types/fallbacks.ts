// Compiled by types.spec.ts. Each line under a `@ts-expect-error` must fail to compile.
import { applyDecorators, Get } from '@nestjs/common';
import {
  Resilient,
  ResilientDefaults,
  type FailedCallInfo,
  type ResilienceService,
} from 'nestjs-breakwater';
import { of, type Observable } from 'rxjs';

@ResilientDefaults({ defaultFallback: 'busy' })
export class Right<T> {
  @Resilient({ fallback: 'exact' })
  async a(id: string, _count?: number): Promise<string> {
    return id;
  }

  @Resilient({ fallback: 'none' })
  b(id: string): Observable<string> {
    return of(id);
  }

  @Resilient({ fallback: (id: string, error: Error) => id + error.message })
  async c(id: string) {
    return id;
  }

  @Resilient({ fallback: (id) => id })
  async d(id: string) {
    return id;
  }

  @Resilient({ fallback: 'busy' })
  async e() {
    return 1;
  }

  @Resilient({ fallback: 'generic' as string })
  async f(value: T): Promise<T> {
    return value;
  }

  @Resilient({ fallback: false })
  private async g(): Promise<void> {
    await this.g();
  }

  @Resilient({ fallback: 'a' })
  async h(id: string, _count: number): Promise<string> {
    return id;
  }

  private exact(id: string, _count: number | undefined, _error: Error) {
    return id;
  }
  protected async none() {
    return '';
  }
  protected generic(value: T) {
    return value;
  }
  protected busy(_error?: Error, _call?: FailedCallInfo): never {
    throw new Error(this.exact.name + this.g.name);
  }
}

export class Wrong {
  // @ts-expect-error misspelt
  @Resilient({ fallback: 'txt' })
  async a() {
    return '';
  }

  // @ts-expect-error gives another type
  @Resilient({ fallback: 'text' })
  async b() {
    return 1;
  }

  // @ts-expect-error takes other arguments
  @Resilient({ fallback: 'byNumber' })
  async c(id: string) {
    return id;
  }

  // @ts-expect-error takes the error where the argument comes
  @Resilient({ fallback: (error: Error) => error.message })
  async d(id: string) {
    return id;
  }

  // @ts-expect-error is synchronous
  @Resilient()
  e() {
    return '';
  }

  // @ts-expect-error names something that is no method
  @Resilient({ fallback: 'label' })
  async f() {
    return '';
  }

  // @ts-expect-error an unknown option
  @Resilient({ timout: 5 })
  async g() {}

  readonly label = '';
  protected text() {
    return '';
  }
  protected byNumber(id: number) {
    return String(id);
  }
}

// @ts-expect-error misspelt
@ResilientDefaults({ defaultFallback: 'bussy' })
export class WrongDefault {
  protected busy() {}
}

export const composed = applyDecorators(Get(), Resilient({ timeout: 5 }));
export const forClasses = applyDecorators(ResilientDefaults({ defaultFallback: (error) => error }));

export async function inferred(resilience: ResilienceService) {
  const plain: number = await resilience.run({ key: 'a' }, async () => 1);
  const either: number | null = await resilience.run({ key: 'a', fallback: () => null }, () =>
    of(1),
  );
  // @ts-expect-error the fallback's type is part of the result
  const narrow: number = await resilience.run({ key: 'a', fallback: () => null }, async () => 1);
  return [plain, either, narrow];
}
