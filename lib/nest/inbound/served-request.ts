import type { CallHandler } from '@nestjs/common';
import { Observable, type Subscription } from 'rxjs';
import { InboundRequest, scopes, type Scope } from '../../engine/index.js';

/** A request or message that one of Nest's handlers answers. */
export abstract class ServedRequest extends InboundRequest {
  protected handled: boolean = false;

  /** Runs the handler in the scope, if there is one. */
  serve(next: CallHandler, scope: Scope | undefined): Observable<unknown> {
    return new Observable((subscriber) => {
      subscriber.add(() => {
        this.handled = true;
        this.forgetValues();
      });
      // Nest 11 subscribes to a handler's own Observable in the context of this subscription.
      const subscribe = (): Subscription =>
        next.handle().subscribe({
          next: (value) => {
            // A stream may last for days, so nothing is kept from one of its values to the next.
            this.forgetValues();
            subscriber.next(value);
          },
          error: (error: unknown) => this.passOn(error, (sent) => subscriber.error(sent)),
          complete: () => subscriber.complete(),
        });
      return scope === undefined ? subscribe() : scopes.run(scope, subscribe);
    });
  }

  /** Gives `fail` the error in the form that this transport can carry. */
  protected abstract passOn(error: unknown, fail: (error: unknown) => void): void;
}
