/**
 * Evaluates `prod`, `!dev`, `a, b`, `prod & (eu | us)` and their like.
 * Gives `undefined` for a malformed expression, or one that mixes `&` and `|` without brackets.
 */
export function matchesProfiles(
  expression: string,
  active: ReadonlySet<string>,
): boolean | undefined {
  let rest = expression.replace(/[^\s!&|(),]+/g, (name) => (active.has(name) ? 'T' : 'F'));
  rest = rest.replace(/\s/g, '');
  for (let before = ''; rest !== before;) {
    before = rest;
    rest = rest
      .replace(/!([TF])/g, (_, value) => (value === 'T' ? 'F' : 'T'))
      .replace(/(?<=^|[(,])[TF](?:(?:&[TF])+|(?:\|[TF])+)(?=$|[),])/g, (terms) =>
        (terms.includes('&') ? !terms.includes('F') : terms.includes('T')) ? 'T' : 'F',
      )
      .replace(/\(([TF])\)/g, '$1');
  }
  return /^[TF](,[TF])*$/.test(rest) ? rest.includes('T') : undefined;
}
