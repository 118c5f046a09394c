import type { Type } from '@nestjs/common';

/** The class's own prototype first. */
export function prototypesOf(type: Type): object[] {
  const chain: object[] = [];
  for (
    let at = type.prototype as object | null | undefined;
    at;
    at = Object.getPrototypeOf(at) as object | null
  )
    chain.push(at);
  return chain;
}
