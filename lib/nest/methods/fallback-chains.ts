import type { Type } from '@nestjs/common';
import type { Mistakes } from '../../options/mistakes.js';
import { suggest } from '../../options/nearest.js';
import type { FallbackChoice } from './choose-fallback.js';
import type { MethodDescription } from './describe-method.js';
import { prototypesOf } from './prototypes.js';

export interface Link {
  readonly description: MethodDescription;
  readonly choice: FallbackChoice | undefined;
}

/** The fallbacks of one class, and how they lead to each other. */
export class FallbackChains {
  private readonly byName: ReadonlyMap<string, Link>;

  constructor(
    private readonly type: Type,
    readonly links: readonly Link[],
  ) {
    this.byName = new Map(links.map((link) => [link.description.method.name, link]));
  }

  /** The links that a failure of this one can reach, in order, starting with itself. */
  private from(start: Link): Link[] {
    const chain = new Set<Link>();
    for (let link: Link | undefined = start; link && !chain.has(link); link = this.after(link))
      chain.add(link);
    return [...chain];
  }

  /** The link whose class default answers if this one and all its fallbacks fail. */
  classDefaultOf(start: Link): Link | undefined {
    return this.from(start).find(({ choice }) => choice?.isClassDefault);
  }

  check(mistakes: Mistakes): void {
    const reported = new Set<Link>();
    for (const link of this.links) {
      const { source, traits } = link.description;
      const chain = this.from(link);
      if (this.after(chain.at(-1)!) === link && !reported.has(link)) {
        for (const member of chain) reported.add(member);
        const names = [...chain, link].map((member) => member.description.method.name);
        mistakes.add(source.name, `fallback forms a cycle: ${names.join(' -> ')}`);
      }
      if (this.classDefaultOf(link) && (traits.ownsResponse || traits.isMessageHandler)) {
        const harm = traits.ownsResponse
          ? 'a @Res() handler, where it would leave the request hanging'
          : 'a message handler, where it would acknowledge a lost message';
        mistakes.add(
          source.name,
          `defaultFallback cannot serve ${harm}; give it its own fallback, or fallback: false`,
        );
      }
    }
  }

  /** It needs a real instance, since a fallback may be a property that holds a function. */
  checkNames(instance: object, mistakes: Mistakes): void {
    const holder = instance as Record<string, unknown>;
    for (const { description, choice } of this.links) {
      const name = choice?.methodName;
      if (name === undefined || typeof holder[name] === 'function') continue;
      const known = prototypesOf(this.type)
        .slice(0, -1)
        .flatMap((prototype) => Object.getOwnPropertyNames(prototype));
      const others = known.filter(
        (other) => other !== 'constructor' && other !== description.method.name,
      );
      const option = choice!.isClassDefault ? 'defaultFallback' : 'fallback';
      mistakes.add(
        description.source.name,
        `${option} "${name}" is not a method of ${this.type.name}${suggest(name, others)}`,
      );
    }
  }

  private after({ choice }: Link): Link | undefined {
    return choice?.methodName === undefined ? undefined : this.byName.get(choice.methodName);
  }
}
