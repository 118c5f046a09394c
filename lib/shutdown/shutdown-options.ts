import type { GenericSchema } from 'valibot';
import { durationOrZero, section, type Duration } from '../options/schema-parts.js';

export interface ShutdownOptions {
  /** How long the app serves on after health begins to read 503. Default: 0. */
  delay?: Duration;
  /** How long it then waits for running requests and calls. Default: 10 s. */
  timeout?: Duration;
}

export const shutdownSchema: GenericSchema<unknown, { delay?: number; timeout?: number }> = section(
  { delay: durationOrZero, timeout: durationOrZero },
);
