import { execFileSync } from 'node:child_process';

/** Compiles the Java peers, and writes their class path to `target/classpath.txt`. */
export function setup() {
  execFileSync('mvn', ['--quiet', '--batch-mode', 'compile', 'dependency:build-classpath'], {
    cwd: new URL('java', import.meta.url),
    stdio: 'inherit',
  });
}
