/** A few requests a second, so that the dashboard has something to show. */
export function sendLightTraffic(url: string): void {
  const visit = (path: string): void =>
    void fetch(url + path)
      .then((response) => response.arrayBuffer())
      // The app may be shutting down.
      .catch(() => {});
  setInterval(visit, 250, '/order/list').unref();
  setInterval(visit, 500, '/payments/alice/balance').unref();
}
