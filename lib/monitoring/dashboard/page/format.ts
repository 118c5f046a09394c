const whole = new Intl.NumberFormat('en');
const short = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

export function count(value: number = 0): string {
  return whole.format(value);
}

export function counted(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? '' : 's'}`;
}

export function rate(perSecond: number): string {
  return perSecond > 0 && perSecond < 10
    ? perSecond.toFixed(1)
    : short.format(Math.round(perSecond));
}

/** Never rounds some to none, or most to all. */
export function share(fraction: number): string {
  if (fraction > 0 && fraction < 0.01) return '<1%';
  return `${fraction < 1 ? Math.min(99, Math.round(fraction * 100)) : 100}%`;
}

export function millis(ms: number): string {
  if (ms >= 999.5) return `${(ms / 1000).toFixed(ms < 10_000 ? 2 : 0)} s`;
  return `${ms.toFixed(ms < 9.95 ? 1 : 0)} ms`;
}

export function span(ms: number): string {
  const seconds = Math.round(ms / 1000);
  if (seconds < 120) return `${seconds} s`;
  return seconds < 7200 ? `${Math.floor(seconds / 60)} min` : `${Math.floor(seconds / 3600)} h`;
}

export function ago(ms: number): string {
  return ms < 1000 ? 'just now' : `${span(ms)} ago`;
}

/** Rounded to the nearest, so that five minutes do not read as four at once. */
export function remaining(ms: number | undefined): string {
  if (ms === undefined) return 'until undone';
  const minutes = Math.round(ms / 60_000);
  if (minutes < 60) return `${ms < 120_000 ? span(ms) : `${minutes} min`} left`;
  return `${Math.floor(minutes / 60)} h${minutes % 60 ? ` ${minutes % 60} min` : ''} left`;
}
