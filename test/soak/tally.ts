/** Counts things by name. */
export class Tally extends Map<string, number> {
  add(name: string) {
    this.set(name, this.of(name) + 1);
  }

  of(name: string) {
    return this.get(name) ?? 0;
  }

  override toString() {
    return Array.from(this, ([name, count]) => `${count} ${name}`).join(', ');
  }
}
