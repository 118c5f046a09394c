import { ResilienceConfigError } from '../../errors.js';
import { joinLists, splitKey, type Document, type Property } from '../property.js';

const MAX_DEPTH = 64;
const MAX_KEYS = 100_000;

export interface Branch<Node> {
  readonly key: string;
  readonly node: Node;
  readonly where: string;
}

/** Turns nested keys into dotted ones. `open` gives a node's branches, or its value. */
export function flattenTree<Node>(
  root: Branch<Node>,
  open: (branch: Branch<Node>) => Branch<Node>[] | string | null,
): Document {
  const properties: Property[] = [];
  let visited = 0;
  const visit = (branch: Branch<Node>, path: string[], depth: number): void => {
    const { where } = branch;
    if (depth > MAX_DEPTH || ++visited > MAX_KEYS) {
      const limit = `more than ${MAX_DEPTH} levels or ${MAX_KEYS} keys, counting each use of an alias`;
      throw new ResilienceConfigError([`${where}: the configuration has ${limit}`]);
    }
    const content = open(branch);
    if (!Array.isArray(content)) properties.push({ path, value: content, where });
    else for (const child of content) visit(child, [...path, ...splitKey(child.key)], depth + 1);
  };
  visit(root, [], 0);
  return joinLists(properties);
}
