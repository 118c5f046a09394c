/**
 * Whether `no_proxy` names this URL's host. Axios would ask only of the instance's address, and
 * users list the service's name. A leading dot or star stands for any prefix, as in axios.
 */
export function isInNoProxy({ hostname, port, protocol }: URL): boolean {
  const list = process.env.no_proxy || process.env.NO_PROXY;
  if (!list) return false;
  const usedPort = port || (protocol === 'https:' ? '443' : '80');
  return list
    .toLowerCase()
    .split(/[,\s]+/)
    .some((entry) => {
      const [name = '', itsPort = usedPort] = entry.split(':');
      const isSuffix = /^[.*]/.test(name);
      const fits = isSuffix ? hostname.endsWith(name.replace(/^\*/, '')) : hostname === name;
      return fits && itsPort === usedPort;
    });
}
