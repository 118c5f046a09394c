// The headers that services which use this library send each other.

/** On a request: the milliseconds for which its sender will wait. */
export const DEADLINE_HEADER = 'x-request-timeout';
/** On a request: its priority, unless that is `normal`. */
export const PRIORITY_HEADER = 'x-request-priority';
/** On a 503: the request was shed before it began. It is never passed on. */
export const OVERLOADED_HEADER = 'x-overloaded';
/** On any reply: the instance is shutting down, so choose another. It is never passed on. */
export const DRAINING_HEADER = 'x-draining';
