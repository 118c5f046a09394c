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

/** As bytes, which the garbage collector does not have to move while the rest is collected. */
export function sampleLines(family: Family, part: Snapshot): Buffer {
  let text = '';
  family.read(part, (value, labels, suffix = '') => {
    text += `${family.name}${suffix}${labelText(labels)} ${value}\n`;
  });
  return Buffer.from(text);
}

/** The body of a scrape, piece by piece. */
export async function* exposition(collected: Map<Family, Buffer[]>): AsyncIterable<Buffer> {
  const slice = new TimeSlice();
  for (const [{ name, help, type }, chunks] of collected) {
    yield Buffer.from(`# HELP ${name} ${help}\n# TYPE ${name} ${type}\n`);
    for (const chunk of chunks) {
      if (chunk.length > 0) yield chunk;
      await slice.pause();
    }
  }
}
