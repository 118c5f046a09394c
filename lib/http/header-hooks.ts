import { Injectable } from '@nestjs/common';
import type { RequestHeaders } from './request-headers.js';

/** Adds headers, under lower-case names. It runs in the caller's async context. */
export type HeaderHook = (headers: RequestHeaders) => void;

/** Lets an integration, such as tracing, add to every request that goes to a named service. */
@Injectable()
export class HeaderHooks {
  private readonly hooks: HeaderHook[] = [];

  add(hook: HeaderHook): void {
    this.hooks.push(hook);
  }

  apply(headers: RequestHeaders): void {
    for (const hook of this.hooks) hook(headers);
  }
}
