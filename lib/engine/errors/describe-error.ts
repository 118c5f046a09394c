export function errorClassOf(error: unknown): string {
  if (typeof error !== 'object' || error === null) return typeof error;
  return (error.constructor as { name?: string } | undefined)?.name || 'Object';
}

/** ORMs quote a query's values on the later lines of a message, and `fetch` quotes a URL's password. */
function safePartOf(message: string): string {
  return message
    .trimStart()
    .split('\n', 1)[0]!
    .replaceAll(/\/\/[^\s/@]*@/g, '//');
}

/** Class, message and stack only: an error's other properties can hold headers and credentials. */
export function describeError(error: unknown): string {
  if (typeof error !== 'object' || error === null) return String(error);
  const { message, stack } = error as { message?: unknown; stack?: unknown };
  const heading =
    errorClassOf(error) + (typeof message === 'string' ? `: ${safePartOf(message)}` : '');
  const firstFrame = typeof stack === 'string' ? stack.indexOf('\n    at ') : -1;
  return firstFrame < 0 ? heading : heading + (stack as string).slice(firstFrame);
}
