import { Environment } from './environment.js';
import type { Findings } from './findings.js';
import { matchesProfiles } from './profile-expression.js';
import { keyOf, relaxed, type Document, type Property } from './property.js';
import { Section, splitList } from './section.js';

/** Before Spring Boot 2.4. Such a document outranks the plain ones wherever it stands. */
const LEGACY_CONDITION = 'spring.profiles';
const CONDITION = 'spring.config.activate.on-profile';
const PLATFORM_CONDITION = 'spring.config.activate.on-cloud-platform';
const CHOOSE_IN_CODE = "name the profiles in the profiles option, as in { profiles: ['prod'] }";

function conditionIn(document: Document, key: string): Property | undefined {
  return document.find((property) => property.value && relaxed(keyOf(property)) === relaxed(key));
}

function profileCondition(document: Document): Property | undefined {
  return conditionIn(document, CONDITION) ?? conditionIn(document, LEGACY_CONDITION);
}

function isForThisPlatform(document: Document): boolean {
  const platform = conditionIn(document, PLATFORM_CONDITION)?.value?.toLowerCase();
  const here = process.env.KUBERNETES_SERVICE_HOST ? 'kubernetes' : 'none';
  return (platform ?? here) === here;
}

/** Weakest first. */
export function activeProfiles(
  documents: readonly Document[],
  chosen: readonly string[] | undefined,
  findings: Findings,
): Set<string> {
  const plain = documents.filter((each) => !profileCondition(each) && isForThisPlatform(each));
  const section = Section.under(new Environment(plain.flat(), findings), 'spring.profiles');
  const list = (name: string, advice?: string): string[] =>
    splitList(section.text(name, advice) ?? '');
  const named = [...list('include'), ...(chosen ?? list('active', CHOOSE_IN_CODE))];
  if (named.length === 0)
    named.push(...splitList(section.text('default', CHOOSE_IN_CODE) ?? 'default'));

  const active = new Set<string>();
  const activate = (profile: string): void => {
    if (active.has(profile)) return;
    active.add(profile);
    list(`group.${profile}`).forEach(activate);
  };
  named.forEach(activate);
  return active;
}

/** The documents that apply, weakest first. */
export function documentsFor(
  documents: readonly Document[],
  active: ReadonlySet<string>,
  findings: Findings,
): Document[] {
  const applying = documents.filter(isForThisPlatform).filter((document) => {
    const condition = profileCondition(document);
    if (condition === undefined) return true;
    return (
      matchesProfiles(condition.value!, active) ??
      findings.refuse(condition, 'must be profile names, joined by commas or by ! & | and brackets')
    );
  });
  const rank = (document: Document): number => (conditionIn(document, LEGACY_CONDITION) ? 1 : 0);
  return applying.sort((a, b) => rank(a) - rank(b));
}
