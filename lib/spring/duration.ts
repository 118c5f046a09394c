const UNITS = { ns: 1e-6, us: 1e-3, ms: 1, s: 1e3, m: 6e4, h: 36e5, d: 864e5 };
const SIMPLE = /^\+?(\d[\d_]*(?:\.\d+)?) ?(ns|us|ms|s|m|h|d)?$/;
const ISO = /^\+?p(?=.)(?:(\d+)d)?(?:t(?=.)(?:(\d+)h)?(?:(\d+)m)?(?:(\d+(?:[.,]\d*)?)s)?)?$/;

function milliseconds(amount: string = '0', unit: string = 'ms'): number {
  const value = Number(amount.replaceAll('_', '').replace(',', '.'));
  // Rounded to Java's nanoseconds, so that 1.1 s is not 1100.0000000000002 ms.
  return Number((value * UNITS[unit as keyof typeof UNITS]).toFixed(6));
}

/** Reads Spring's `500`, `2s` and `PT2.5S` as milliseconds, and anything else as `NaN`. */
export function parseDuration(written: string): number {
  const text = written.toLowerCase();
  const simple = SIMPLE.exec(text);
  // `1.500` is a second and a half to some people, and 1.5 ms to others.
  if (simple) return !simple[2] && /\.(?!0$)/.test(text) ? NaN : milliseconds(simple[1], simple[2]);
  const iso = ISO.exec(text);
  if (!iso) return NaN;
  return ['d', 'h', 'm', 's'].reduce((sum, unit, at) => sum + milliseconds(iso[at + 1], unit), 0);
}
