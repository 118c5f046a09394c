import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';

/**
 * One TCP address before several ports, like a Kubernetes Service: each connection goes to the next
 * port that listens, and stays there. `ports` may change while it runs.
 */
export async function startTcpFront(ports: number[]) {
  const sockets = new Set<Socket>();
  let turn = 0;
  const forward = (caller: Socket, untried: number[]) => {
    if (untried.length === 0) return void caller.resetAndDestroy();
    const backend = connect({ port: untried[0]!, host: '127.0.0.1', noDelay: true });
    const tryNext = () => forward(caller, untried.slice(1));
    backend.once('error', tryNext).once('connect', () => {
      backend.off('error', tryNext).on('error', () => caller.destroy());
      if (caller.destroyed) return void backend.destroy();
      caller.once('close', () => backend.destroy());
      caller.pipe(backend).pipe(caller);
    });
  };
  const server = createServer({ noDelay: true }, (caller) => {
    sockets.add(caller.on('error', () => {}).once('close', () => sockets.delete(caller)));
    const first = turn++ % ports.length;
    forward(caller, [...ports.slice(first), ...ports.slice(0, first)]);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const stop = () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, stop };
}
