import type { Type } from '@nestjs/common';
import { ResilientClient, type ResilientClientOptions } from 'nestjs-breakwater';
import { startContext, type AppSpec } from '../support/app.js';
import { startUpstream } from '../http/support.js';

/** Makes a class a client of a new upstream, in an app of its own. */
export async function startClient<T>(
  type: Type<T>,
  options: Partial<ResilientClientOptions> = {},
  spec: AppSpec = {},
) {
  const upstream = await startUpstream();
  ResilientClient({ name: 'shop', url: upstream.url, ...options })(type as never);
  const context = await startContext({ ...spec, providers: [type, ...(spec.providers ?? [])] });
  const counts = (key: string) => context.resilience.command(key).stats().counts;
  const last = () => upstream.seen.at(-1)!;
  return { ...context, upstream, counts, last, client: context.app.get<T, T>(type) };
}
