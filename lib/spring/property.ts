/** One key of a configuration, however it was nested or spelt. */
export interface Property {
  /** The key's parts, as written. */
  readonly path: readonly string[];
  /** `null` for a YAML key with nothing after it. A list is joined by commas. */
  readonly value: string | null;
  /** File and line, for messages. */
  readonly where: string;
}

/** A file holds several documents when it has settings for several profiles. */
export type Document = readonly Property[];

/** `[a.b]` is one part, and so is a Java signature such as `Client#get(String[])`. */
const PART = /\[(.*?)\](?=[.[]|$)|(?:\([^()]*\)|[^.[])+/g;

export function splitKey(key: string): string[] {
  return Array.from(key.matchAll(PART), ([whole, bracketed]) => (bracketed ?? whole).trim());
}

/** The same for all the spellings that Spring Boot binds to one key. */
export function relaxed(key: string): string {
  return key.toLowerCase().replace(/[-_]/g, '');
}

export function keyOf({ path }: Property): string {
  return path.join('.');
}

function isIndex(part: string): boolean {
  return /^\d+$/.test(part);
}

/** Joins the entries `key[0]`, `key[1]` and so on into one `key`. */
export function joinLists(properties: readonly Property[]): Document {
  const joined: Property[] = [];
  const positions = new Map<string, number>();
  for (const property of properties) {
    if (!isIndex(property.path.at(-1) ?? '')) {
      joined.push(property);
      continue;
    }
    const list = { ...property, path: property.path.slice(0, -1) };
    const name = relaxed(keyOf(list));
    const position = positions.get(name) ?? joined.length;
    const earlier = joined[position];
    positions.set(name, position);
    joined[position] = earlier
      ? { ...earlier, value: `${earlier.value?.trim() ?? ''},${list.value ?? ''}` }
      : list;
  }
  return joined;
}

/** The list that a key such as `servers[0].uri` is in. */
function listHolding({ path }: Property): string | undefined {
  const at = path.findIndex(isIndex);
  return at < 0 ? undefined : relaxed(path.slice(0, at).join('.'));
}

/** The keys of documents that come weakest first. A list is replaced whole, never item by item. */
export function overlay(documents: readonly Document[]): Property[] {
  const strongest = new Map<string | undefined, Document>();
  for (const document of documents)
    for (const property of document)
      if (property.path.includes('0')) strongest.set(listHolding(property), document);
  return documents.flatMap((document) =>
    document.filter((property) => (strongest.get(listHolding(property)) ?? document) === document),
  );
}
