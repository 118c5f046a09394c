import { freePort } from '../support/free-port.js';
import { Program } from './program.js';
import type {
  Condition,
  InstanceOrder,
  InstanceReport,
  ServiceInput,
  ServiceOrder,
  ServiceReport,
} from './programs/messages.js';
import type { Random } from './random.js';
import { Tally } from './tally.js';

/** One copy of a dependency. It comes back on the port that it first had. */
export class Instance {
  readonly url: string;
  private program!: Program<InstanceOrder, InstanceReport>;
  private starts = 0;

  constructor(
    private readonly port: number,
    private readonly random: Random,
    private readonly onReport: (report: InstanceReport) => void,
  ) {
    this.url = `http://127.0.0.1:${port}`;
  }

  async start() {
    const { seed } = this.random.for(`start ${this.starts++}`);
    this.program = new Program('instance', { port: this.port, seed }, this.onReport);
    await this.program.next('listening');
  }

  kill() {
    return this.program.end('SIGKILL');
  }

  become(condition: Condition) {
    return this.program.next('done', { condition });
  }

  freeze(freezeFor: number) {
    return this.program.next('done', { freezeFor });
  }
}

export type System = Awaited<ReturnType<typeof startSystem>>;

/** The order service, three product instances and the neighbour's dependency: five processes. */
export async function startSystem(random: Random) {
  /** How often each POST reached an instance, by id. */
  const writes = new Tally();
  const spoiled = new Tally();
  const accepted: string[] = [];
  const unhandled: string[] = [];

  const onReport = (report: InstanceReport | ServiceReport) => {
    if (report.type === 'write') writes.add(report.id);
    if (report.type === 'spoiled') spoiled.add(report.how);
    if (report.type === 'accepted') accepted.push(report.id);
    if (report.type === 'unhandled') unhandled.push(report.error);
  };
  const startInstance = async (name: string) => {
    const instance = new Instance(await freePort(), random.for(name), onReport);
    await instance.start();
    return instance;
  };

  const products: Instance[] = [];
  for (const number of [1, 2, 3]) products.push(await startInstance(`product ${number}`));
  const input: ServiceInput = {
    productUrls: products.map(({ url }) => url),
    neighbourUrl: (await startInstance('neighbour')).url,
  };
  const service = new Program<ServiceOrder, ServiceReport>('order-service', input, onReport);
  const { url } = await service.next('listening');

  return {
    url,
    service,
    products,
    writes,
    spoiled,
    accepted,
    unhandled,
    catalogue: await (await fetch(`${products[0]!.url}/products`)).text(),
    vitals: async () => (await service.next('vitals', { read: 'vitals' })).vitals,
    productsBecome: (condition: Condition) =>
      Promise.all(products.map((instance) => instance.become(condition))),
  };
}
