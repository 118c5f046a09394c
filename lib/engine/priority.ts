/** The most important first. */
export const PRIORITIES = ['critical', 'high', 'normal', 'low'] as const;

export type PriorityName = (typeof PRIORITIES)[number];
