import { Logger } from '@nestjs/common';
import { ResilienceConfigError, type ResilienceOptions } from 'nestjs-breakwater';
import {
  fromSpringConfig,
  loadSpringConfig,
  type SpringConfigOptions,
} from 'nestjs-breakwater/spring';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, sep } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { recordingLogger } from '../support/app.js';

type Files = Record<string, string | Uint8Array>;

export function setEnv(name: string, value: string) {
  vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

function outcome(read: () => ResilienceOptions, folder: string = '\0') {
  const { lines, logger } = recordingLogger();
  Logger.overrideLogger(logger);
  const tidy = (line: string) => line.replaceAll(folder + sep, '');
  try {
    const options = read();
    const warnings = lines.map((line) => tidy(line).replace(/^warn | Resilience$/g, ''));
    return { options, warnings, mistakes: [] };
  } catch (error) {
    if (!(error instanceof ResilienceConfigError)) throw error;
    return {
      options: {} as ResilienceOptions,
      warnings: lines,
      mistakes: error.mistakes.map(tidy),
    };
  }
}

/** Saves the files in a folder of their own, and loads the first, or those that are named. */
export function load(
  files: Files,
  options?: SpringConfigOptions,
  names = Object.keys(files).slice(0, 1),
) {
  const folder = mkdtempSync(join(tmpdir(), 'spring-config-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  const paths = names.map((name) => join(folder, name));
  return outcome(() => loadSpringConfig(paths, options), folder);
}

export function convert(config: object, options?: SpringConfigOptions) {
  return outcome(() => fromSpringConfig(config, options));
}
