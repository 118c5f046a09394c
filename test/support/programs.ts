import { accessSync, constants } from 'node:fs';
import { delimiter, join } from 'node:path';

function isExecutable(path: string) {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/**
 * The full path of a system program. Without it the caller skips its tests, except under
 * `CI=true`, where a missing program is a failure.
 */
export function findProgram(name: string, debianPackage = name): string | undefined {
  const folders = [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin'];
  const path = folders.map((folder) => join(folder, name)).find(isExecutable);
  if (path) return path;
  const advice = `${name} was not found; install it (on Debian: apt-get install ${debianPackage})`;
  if (process.env.CI === 'true') throw new Error(advice);
  console.warn(`Skipped: ${advice}`);
  return undefined;
}
