// Options in an operator's words, for the admin routes' replies and for the page.
import * as v from 'valibot';
import { nested } from '../../commands/option-paths.js';
import { policySchema } from '../../options/command-schema.js';
import { flatten } from '../../options/flat-options.js';

const UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;

/** Exact, in the largest unit that fits: "250 ms", "1.5 s", "5 minutes". */
export function durationText(ms: number): string {
  if (ms < 1000) return `${ms} ms`;
  const [unit, length] = UNITS.find(([, each]) => ms % each === 0) ?? [];
  if (length === undefined) return `${ms / 1000} s`;
  return `${ms / length} ${unit}${ms === length ? '' : 's'}`;
}

/** What the app would make of an option's typed value, or what is wrong with it. */
export function readOption(path: string, text: string): { value: unknown } | { mistake: string } {
  const { success, output, issues } = v.safeParse(policySchema, nested(path, text));
  if (success) return { value: flatten(output)[path] };
  return { mistake: `${v.getDotPath(issues[0])} ${issues[0].message}` };
}

/** The schema is asked, so that there is no list of durations to keep up to date. */
function isDuration(path: string): boolean {
  return 'value' in readOption(path, '1s');
}

/** With its unit. Never a function's source, which may hold anything. */
export function optionText(path: string, value: unknown): string {
  if (Array.isArray(value)) return value.map(({ name }: { name: string }) => name).join(', ');
  if (typeof value === 'function') return 'a function';
  if (typeof value === 'boolean') return value ? 'on' : 'off';
  if (typeof value === 'string') return value;
  if (typeof value !== 'number') return 'not set';
  if (value === Infinity) return 'no limit';
  if (isDuration(path)) return durationText(value);
  return /rate$/i.test(path) ? `${value}%` : String(value);
}
