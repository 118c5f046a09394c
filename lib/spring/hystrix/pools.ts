import type { BulkheadOptions } from '../../options/command-options.js';
import { defined, unlessEmpty } from '../defined.js';
import type { Findings } from '../findings.js';
import type { Section } from '../section.js';

const HYSTRIX_CORE_SIZE = 10;
const HYSTRIX_MAXIMUM_SIZE = 10;
const HYSTRIX_QUEUE_THRESHOLD = 5;

interface Pool {
  core?: number;
  maximum?: number;
  mayGrow?: boolean;
  queue?: number;
  threshold?: number;
}

function readPool(section: Section): Pool {
  return defined({
    core: section.integer('coreSize', 0),
    maximum: section.integer('maximumSize', 1),
    mayGrow: section.flag('allowMaximumSizeToDivergeFromCoreSize'),
    queue: section.integer('maxQueueSize', -1),
    threshold: section.integer('queueSizeRejectionThreshold', 0),
  });
}

/** The limits that the pool really had. For the default pool, `base` is the pool itself. */
export function poolBulkhead(
  section: Section,
  base: Section,
  findings: Findings,
): BulkheadOptions | undefined {
  const own = readPool(section);
  if (!unlessEmpty(own)) return undefined;
  const { core, maximum, mayGrow, queue = -1, threshold } = { ...readPool(base), ...own };

  const maxConcurrent = mayGrow
    ? Math.max(core ?? HYSTRIX_CORE_SIZE, maximum ?? HYSTRIX_MAXIMUM_SIZE)
    : core;
  if (maxConcurrent === 0)
    findings.refuse((section.find('coreSize') ?? base.find('coreSize'))!, 'leaves no thread');
  if (own.maximum !== undefined && !mayGrow) {
    const why = 'as in Hystrix, without allowMaximumSizeToDivergeFromCoreSize';
    findings.warnOf(section.find('maximumSize')!, `has no effect, ${why}`);
  }

  const maxQueue = Math.max(0, Math.min(queue, threshold ?? HYSTRIX_QUEUE_THRESHOLD));
  if (threshold === undefined && (own.queue ?? 0) > maxQueue) {
    const why = 'as in Hystrix, until queueSizeRejectionThreshold is raised too';
    findings.warnOf(section.find('maxQueueSize')!, `queues only ${maxQueue} calls, ${why}`);
  }
  return defined({ maxConcurrent, maxQueue });
}
