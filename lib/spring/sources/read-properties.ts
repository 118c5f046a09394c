import { parseLines, type Comment, type Pair } from 'dot-properties';
import { joinLists, splitKey, type Document, type Property } from '../property.js';

const DOCUMENT_SEPARATOR = /^[#!]---\s*$/;

/** The format has no quotes, but people who also write YAML put them in. */
function unquoted(value: string): string {
  return /^(["'])(.*)\1$/.exec(value.trim())?.[2] ?? value;
}

export function readProperties(text: string, whereIs: (offset: number) => string): Document[] {
  const documents: Property[][] = [[]];
  for (const node of parseLines(text, true)) {
    if (node.type === 'PAIR') {
      const { key, value } = node as Pair;
      const where = whereIs(node.range[0]);
      documents.at(-1)!.push({ path: splitKey(key), value: unquoted(value), where });
    } else if (node.type === 'COMMENT' && DOCUMENT_SEPARATOR.test((node as Comment).comment)) {
      documents.push([]);
    }
  }
  return documents.map(joinLists);
}
