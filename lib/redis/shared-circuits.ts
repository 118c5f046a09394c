import type { CommandRegistry } from '../commands/command-registry.js';
import type { CircuitBreaker, Command } from '../engine/index.js';
import type { CircuitsReply, CircuitsRequest, Exchange, Topic } from './exchange.js';
import { circuitSchema, readEntry, type StoredCircuit } from './format.js';
import type { Replica } from './replica.js';
import { SharedCircuit } from './shared-circuit.js';

/** Escaped, since a field that starts with `#` is the script's own. */
function fieldOf({ command }: SharedCircuit): string {
  return encodeURIComponent(command.key);
}

/** Speaks for every command that has `circuitBreaker.shared`. Calls never pass through here. */
export class SharedCircuits implements Topic<CircuitsRequest, CircuitsReply> {
  private circuits = new Map<CircuitBreaker, SharedCircuit>();
  private revision: string | undefined = undefined;
  private stored = new Map<string, StoredCircuit>();

  constructor(
    private readonly replica: Replica,
    private readonly registry: CommandRegistry,
  ) {}

  ask(now: number): CircuitsRequest | undefined {
    this.findShared();
    if (this.circuits.size === 0) return undefined;
    // A forced circuit has no say.
    const voters = [...this.circuits.values()].filter(({ command }) => !command.forced);
    const collect = <T>(say: (circuit: SharedCircuit) => T | undefined): Record<string, T> =>
      Object.fromEntries(
        voters.flatMap((circuit) => {
          const said = say(circuit);
          return said === undefined ? [] : [[fieldOf(circuit), said]];
        }),
      );
    return {
      revision: this.revision,
      counts: collect((circuit) => circuit.counts(now)),
      verdicts: collect((circuit) => circuit.verdict(now)),
      claims: collect((circuit) => circuit.claim(now)),
    };
  }

  hear({ revision, entries, answers, unreadable }: CircuitsReply, { sentAt }: Exchange): void {
    const { replica } = this;
    this.revision = revision;
    if (entries !== undefined) this.read(entries);
    if (unreadable > 0) {
      replica.warnOnce(
        "a replica's counts are skipped: they are malformed or from a newer release",
      );
    }
    // The options may have changed while the request was on its way.
    this.findShared();
    const now = replica.clock.now();
    for (const circuit of this.circuits.values()) {
      const field = fieldOf(circuit);
      if (Object.hasOwn(answers, field)) circuit.hearAnswer(answers[field]!, sentAt);
      circuit.follow(this.stored.get(field), now);
    }
  }

  private read(entries: Record<string, string>): void {
    this.stored = new Map();
    for (const [field, text] of Object.entries(entries)) {
      const circuit = readEntry(circuitSchema, text);
      if (typeof circuit !== 'string') this.stored.set(field, circuit);
      else
        this.replica.warnOnce(`the stored circuit ${JSON.stringify(field)} is skipped: ${circuit}`);
    }
  }

  private findShared(): void {
    const previous = this.circuits;
    this.circuits = new Map();
    for (const { command } of this.registry.all()) {
      const { breaker } = command;
      if (breaker === undefined || !this.isShared(command)) continue;
      const circuit = previous.get(breaker) ?? new SharedCircuit(command, breaker, this.replica);
      this.circuits.set(breaker, circuit);
    }
    for (const [breaker, circuit] of previous) if (!this.circuits.has(breaker)) circuit.release();
  }

  private isShared(command: Command): boolean {
    const { circuitBreaker, partitionBy } = command.plan.options;
    if (circuitBreaker === false || !circuitBreaker.shared) return false;
    if (partitionBy === false) return true;
    command.warnOnce(
      'shared',
      () => `${command.key}: circuits made by partitionBy are not shared with the fleet`,
    );
    return false;
  }
}
