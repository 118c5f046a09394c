import { startOurs } from '../../bench/balancing/callers.js';
import { rollOut, type Route } from '../rollout.js';
import { unless, type Check } from './check.js';

export async function checkRollout(route: Route, restarts: number): Promise<Check> {
  const { requests, lost, repeated } = await rollOut(startOurs, route, restarts);
  return {
    name: `A rollout, ${route}`,
    figures: `${restarts} restarts under ${requests} requests: ${lost.length} lost, ${repeated} repeated`,
    faults: [...lost, ...unless(repeated === 0, `${repeated} writes were saved twice`)],
  };
}
