/** Whose time ran out. */
export type Cut =
  | { readonly by: 'own' }
  | { readonly by: 'outer'; readonly timeout: number }
  | { readonly by: 'caller' };

export const BY_OWN_TIMEOUT: Cut = { by: 'own' };
export const BY_CALLER: Cut = { by: 'caller' };

/** The cut as the calls nested in the one that was cut see it. */
export function passedDown(cut: Cut, timeout: number): Cut {
  return cut.by === 'own' ? { by: 'outer', timeout } : cut;
}

export interface TimeSpent {
  readonly timeout: number;
  readonly waited: number;
  readonly ran: number;
  /** What the command's recent successes needed. */
  readonly usuallyNeeds: number;
}

/** A call is held against its dependency only if the dependency had a fair chance to answer. */
export function hadFairChance(
  cut: Cut,
  { timeout, waited, ran, usuallyNeeds }: TimeSpent,
): boolean {
  if (cut.by === 'own') return waited <= timeout / 10;
  const offered = cut.by === 'outer' ? Math.min(cut.timeout, timeout) : timeout;
  return ran >= offered / 2 && ran > usuallyNeeds;
}
