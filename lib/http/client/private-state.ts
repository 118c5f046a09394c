function works(read: () => unknown, receiver: object): boolean {
  try {
    read.call(receiver);
    return true;
  } catch {
    return false;
  }
}

/**
 * Whether an instance keeps all that it holds where no encoder can see, as in `#private` fields.
 * Unlike an empty DTO, it has a getter or a `toString` that fails on a bare object of its class.
 */
export function hasOnlyPrivateState(value: object): boolean {
  if (value.constructor === Object || Reflect.ownKeys(value).length > 0) return false;
  const first = Object.getPrototypeOf(value) as object | null;
  for (
    let prototype = first;
    prototype !== null && prototype !== Object.prototype;
    prototype = Object.getPrototypeOf(prototype) as object | null
  )
    for (const [name, member] of Object.entries(Object.getOwnPropertyDescriptors(prototype))) {
      // oxlint-disable-next-line typescript/unbound-method -- it is called with a receiver
      const read = (name === 'toString' ? member.value : member.get) as () => unknown;
      if (typeof read !== 'function') continue;
      if (works(read, value) && !works(read, Object.create(first) as object)) return true;
    }
  return false;
}
