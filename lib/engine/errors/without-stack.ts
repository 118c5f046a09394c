/** For refusals and timeouts: their stack would show only our own frames, and costs microseconds. */
export function withoutStack<E extends Error>(create: () => E): E {
  const limit = Error.stackTraceLimit;
  // With zero, V8 still prepares an empty trace. With no number, it does nothing.
  (Error as { stackTraceLimit: unknown }).stackTraceLimit = undefined;
  try {
    const error = create();
    error.stack = `${error.name}: ${error.message}`;
    return error;
  } finally {
    Error.stackTraceLimit = limit;
  }
}
