// Prometheus's text format. prom-client renders a whole registry at once, which with thousands of
// commands holds the event loop for a second.
import type { Snapshot } from '../snapshot/snapshot.js';
import type { Labels } from './catalogue.js';
import type { Family } from './families.js';
import { TimeSlice } from './time-slice.js';

export const CONTENT_TYPE = 'text/plain; version=0.0.4; charset=utf-8';
const NEEDS_ESCAPE = /["\\\n]/;

function escaped(text: string): string {
  return NEEDS_ESCAPE.test(text) ? text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n') : text;
}

function labelText(labels: Labels): string {
  let text = '';
  for (const name in labels) text += `${text ? ',' : '{'}${name}="${escaped(labels[name]!)}"`;
  return text && `${text}}`;
}

function sampleLines(family: Family, part: Snapshot): string {
  let text = '';
  family.read(part, (value, labels, suffix = '') => {
    text += `${family.name}${suffix}${labelText(labels)} ${value}\n`;
  });
  return text;
}

/** The body of a scrape. Each piece is made as it is sent, so the whole is never in memory. */
export async function* exposition(
  families: readonly Family[],
  parts: readonly Snapshot[],
): AsyncIterable<string> {
  const slice = new TimeSlice();
  for (const family of families) {
    yield `# HELP ${family.name} ${family.help}\n# TYPE ${family.name} ${family.type}\n`;
    for (const part of parts) {
      const lines = sampleLines(family, part);
      if (lines !== '') yield lines;
      await slice.pause();
    }
  }
}
