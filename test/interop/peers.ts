import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { delimiter } from 'node:path';
import { fileURLToPath } from 'node:url';
import { vi } from 'vitest';

const MAIN_CLASSES = {
  registry: 'interop.registry.Registry',
  provider: 'interop.provider.Provider',
  consumer: 'interop.consumer.Consumer',
  binder: 'interop.binder.Bindings',
};
const QUICK_START = ['-Xmx256m', '-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1'];

export function pathOf(relative: string) {
  return fileURLToPath(new URL(relative, import.meta.url));
}

export function eventually<T>(check: () => T | Promise<T>, timeout = 60_000) {
  return vi.waitFor(check, { timeout, interval: 200 });
}

/** Runs one JVM. Its output goes to `java/target/<role>-<port>.log`. */
export function startPeer(
  role: keyof typeof MAIN_CLASSES,
  env: Record<string, string>,
  args = [`--spring.profiles.active=${role}`],
) {
  const target = pathOf('java/target/');
  const classPath = [`${target}classes`, readFileSync(`${target}classpath.txt`, 'utf8')];
  // Spring looks its own host up as it starts. With this file, Java asks no DNS server.
  const hosts = `${target}${role}-${env.PORT ?? 0}.hosts`;
  writeFileSync(hosts, `127.0.0.1 localhost ${hostname()}\n`);
  const logFile = `${target}${role}-${env.PORT ?? 0}.log`;
  const log = openSync(logFile, 'w');
  const child = spawn(
    'java',
    [
      ...QUICK_START,
      `-Djdk.net.hosts.file=${hosts}`,
      '-cp',
      classPath.join(delimiter),
      MAIN_CLASSES[role],
      ...args,
    ],
    { env: { PATH: process.env.PATH, ...env }, stdio: ['ignore', log, log] },
  );
  closeSync(log);
  const exit = once(child, 'exit');
  const output = () => readFileSync(logFile, 'utf8');
  return {
    exit,
    output,
    async started() {
      const isUp = () => /Started \w+ in /.test(output());
      await vi.waitUntil(() => isUp() || child.exitCode !== null, {
        timeout: 170_000,
        interval: 200,
      });
      if (!isUp()) throw new Error(`The ${role} did not start:\n${output().slice(-4000)}`);
    },
    /** With no chance to say goodbye. */
    async kill() {
      child.kill('SIGKILL');
      await exit;
    },
  };
}
