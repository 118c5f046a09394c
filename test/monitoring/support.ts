import type { ResilienceService, RunOptions } from 'nestjs-breakwater';

export class UpstreamDown extends Error {}

export async function getJson(url: string, init?: RequestInit) {
  const response = await fetch(url, init);
  return { status: response.status, body: (await response.json()) as any };
}

export async function fail(resilience: ResilienceService, options: RunOptions<any>, times = 1) {
  for (let call = 0; call < times; call++) {
    await resilience.run(options, () => Promise.reject(new UpstreamDown())).catch(() => {});
  }
}

/** Just enough failures to open a circuit that has the default settings. */
export function trip(resilience: ResilienceService, options: RunOptions<any>) {
  return fail(resilience, options, 20);
}
