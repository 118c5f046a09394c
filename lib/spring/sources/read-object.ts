import type { Document } from '../property.js';
import { flattenTree } from './tree.js';

export function readObject(config: object, where: string): Document {
  return flattenTree<unknown>({ key: '', node: config, where }, ({ node }) => {
    if (node === null) return null;
    if (typeof node !== 'object' || node instanceof URL) return String(node as string | URL);
    return (node instanceof Map ? [...node] : Object.entries(node))
      .filter(([, child]) => child !== undefined)
      .map(([key, child]) => ({ key: String(key), node: child, where }));
  });
}
