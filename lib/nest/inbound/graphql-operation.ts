import { InboundRequest, isThenable, scopes, type Scope } from '../../engine/index.js';
import { forbidCachingIf, type RawResponse } from './http-response.js';
import { resolverError } from './transport-errors.js';

/** What Apollo adds to a resolver's `info`. */
export interface CacheHints {
  readonly cacheControl?: { setCacheHint?(hint: { maxAge: number }): void };
}

function mayFail(item: unknown): boolean {
  return isThenable(item) || item instanceof Error || Array.isArray(item);
}

/** One query, one mutation, or one event of a subscription. */
export class GraphqlOperation extends InboundRequest {
  scope: Scope | undefined = undefined;
  private running: number = 0;
  private degraded: boolean = false;

  constructor(
    context: object | undefined,
    private readonly response: RawResponse | undefined,
  ) {
    super(context);
  }

  /** GraphQL tells a resolver nothing of the end, so this holds whenever none is running. */
  get isOver(): boolean {
    return this.running === 0;
  }

  markDegraded(): void {
    if (this.degraded) return;
    this.degraded = true;
    if (this.response !== undefined) forbidCachingIf(this.response, () => true);
  }

  /** Runs a resolver in the operation's scope, and keeps its result synchronous if it is. */
  resolve(resolver: () => unknown, info: CacheHints): unknown {
    this.running++;
    try {
      return this.follow(this.scope ? scopes.run(this.scope, resolver) : resolver(), info);
    } catch (error) {
      throw resolverError(error);
    } finally {
      this.finish(info);
    }
  }

  /** A resolver may also give an error as its value, or a list of promises. */
  private follow(result: unknown, info: CacheHints): unknown {
    if (typeof result !== 'object' || result === null) return result;
    if (isThenable(result)) return this.followPromise(result, info);
    if (Array.isArray(result))
      return result.some(mayFail) ? result.map((item) => this.follow(item, info)) : result;
    return result instanceof Error ? resolverError(result) : result;
  }

  private followPromise(promise: PromiseLike<unknown>, info: CacheHints): Promise<unknown> {
    this.running++;
    return Promise.resolve(promise).then(
      (value) => {
        this.finish(info);
        return this.follow(value, info);
      },
      (error: unknown) => {
        this.finish(info);
        throw resolverError(error);
      },
    );
  }

  private finish(info: CacheHints): void {
    this.running--;
    // Apollo's response cache goes by these hints and not by the header.
    if (this.degraded) info.cacheControl?.setCacheHint?.({ maxAge: 0 });
  }
}
