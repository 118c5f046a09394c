/** Ribbon and Feign both take `host:port` for a URL. */
export function withScheme(server: string, secure: boolean = false): string {
  return server.includes('://') ? server : `${secure ? 'https' : 'http'}://${server}`;
}
