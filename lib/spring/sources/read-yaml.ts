import {
  isAlias,
  isMap,
  isScalar,
  isSeq,
  parseAllDocuments,
  visit,
  type Alias,
  type Document as YamlDocument,
  type ErrorCode,
  type Node,
  type YAMLError,
  type YAMLMap,
} from 'yaml';
import { ResilienceConfigError } from '../../errors.js';
import { MAVEN_TOKEN } from '../placeholders.js';
import type { Document } from '../property.js';
import { flattenTree, type Branch } from './tree.js';

type WhereIs = (offset: number) => string;

const MISALIGNED =
  'check the indentation here and on the next line, and the space after each colon';

/** The parser's own messages quote the file, and the file holds passwords. */
const CAUSES: Partial<Record<ErrorCode, string>> = {
  BAD_INDENT: 'the indentation does not match the lines above, or a bracket is not closed',
  TAB_AS_INDENT: 'a tab is used to indent; use spaces',
  BLOCK_AS_IMPLICIT_KEY: `a key follows a value; ${MISALIGNED}`,
  MULTILINE_IMPLICIT_KEY: `a key does not end on its line; ${MISALIGNED}`,
  MISSING_CHAR: 'a closing quote, a bracket, or a colon and its space is missing',
  BAD_SCALAR_START: 'a value starts with a reserved character; put it in quotes',
  BAD_DQ_ESCAPE: 'a backslash in double quotes starts no known escape; use single quotes',
};

function refuse(where: string, cause: string): never {
  throw new ResilienceConfigError([`${where}: not valid YAML: ${cause}`]);
}

/** An unclosed quote is only noticed where its value ends, far from the mistake. */
function startOf({ pos: [offset], code }: YAMLError, yaml: YamlDocument): number {
  let start = offset;
  visit(yaml, {
    Scalar(_, { type, range }) {
      if (code === 'MISSING_CHAR' && type?.startsWith('QUOTE') && range?.[1] === offset)
        start = range[0];
    },
  });
  return start;
}

/** In one pass: the library's own `resolve` searches the whole document for each alias. */
function resolveAliases(yaml: YamlDocument): Map<Alias, Node | undefined> {
  const anchors = new Map<string, Node>();
  const targets = new Map<Alias, Node | undefined>();
  visit(yaml, {
    Node(_, node) {
      if (isAlias(node)) targets.set(node, anchors.get(node.source));
      else if (node.anchor) anchors.set(node.anchor, node);
    },
  });
  return targets;
}

function keyText(node: unknown, where: string): string {
  // Without quotes, YAML takes Spring's `[a.b]` for a list.
  if (isSeq(node)) return `[${node.items.map((item) => keyText(item, where)).join()}]`;
  const key = isScalar(node) ? node.source! : '';
  // As text pasted from a web page has. The key would move to the top level, and be skipped.
  if (/^[^\S ]/.test(key)) refuse(where, 'a no-break or wide space is used to indent; use spaces');
  return key;
}

function flatten(yaml: YamlDocument.Parsed, whereIs: WhereIs): Document {
  const { contents } = yaml;
  if (contents === null || (isScalar(contents) && contents.value === null)) return [];
  const root = { key: '', node: contents, where: whereIs(contents.range[0]) };
  if (!isMap(contents)) refuse(root.where, 'expected "key: value", with a space after the colon');

  const targets = resolveAliases(yaml);
  const follow = (node: unknown, where: string): unknown =>
    isAlias(node)
      ? (targets.get(node) ?? refuse(where, 'a value starts with * but is no alias; quote it'))
      : node;

  const opened = new Map<YAMLMap, Branch<unknown>[]>();
  const branchesOf = (map: YAMLMap): Branch<unknown>[] => {
    if (opened.has(map)) return opened.get(map)!;
    // A map may merge itself.
    opened.set(map, []);
    const own = new Map<string, Branch<unknown>>();
    for (const { key: keyNode, value } of map.items) {
      const where = whereIs((keyNode as Node).range![0]);
      const key = keyText(keyNode, where);
      if (own.has(key)) refuse(where, `this key is also at ${own.get(key)!.where}`);
      own.set(key, { key, node: follow(value, where), where });
    }
    const merge = own.get('<<');
    own.delete('<<');
    for (const item of isSeq(merge?.node) ? merge.node.items : [merge?.node]) {
      const source = follow(item, merge?.where ?? '');
      for (const branch of isMap(source) ? branchesOf(source) : [])
        if (!own.has(branch.key)) own.set(branch.key, branch);
    }
    opened.set(map, [...own.values()]);
    return opened.get(map)!;
  };

  return flattenTree<unknown>(root, ({ node, where }) => {
    if (isMap(node)) return branchesOf(node);
    if (isSeq(node))
      return node.items.map((item, index) => ({
        key: `${index}`,
        node: follow(item, where),
        where,
      }));
    // The text as written: to YAML, a version such as 1.10 is the number 1.1.
    return isScalar(node) && node.value !== null ? node.source! : null;
  });
}

/** The parser reports a Maven token, and an unquoted `[a.b]` key, but reads both correctly. */
function isHarmless({ code, pos: [offset] }: YAMLError, text: string): boolean {
  const ahead = text.slice(offset, offset + 200);
  if (code === 'BAD_SCALAR_START') return MAVEN_TOKEN.test(ahead);
  return code === 'IMPOSSIBLE' && ahead.startsWith('[');
}

export function readYaml(text: string, whereIs: WhereIs): Document[] {
  return parseAllDocuments(text, { prettyErrors: false, uniqueKeys: false }).map((yaml) => {
    const error = yaml.errors.find((each) => !isHarmless(each, text));
    if (error === undefined) return flatten(yaml, whereIs);
    const cause = CAUSES[error.code] ?? 'check the indentation, and quote values that hold symbols';
    return refuse(whereIs(startOf(error, yaml)), cause);
  });
}
