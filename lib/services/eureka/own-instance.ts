import { isIP } from 'node:net';
import type { RegistrationSettings } from './eureka-options.js';
import { hostInUrl, isHost, localAddress, originOf, OWN_HOST } from './origin.js';

/** This application, as Eureka is told about it. */
export interface OwnInstance {
  readonly app: string;
  readonly id: string;
  readonly origin: string;
  /** When the record last changed. Eureka asks for it again if its own copy is older. */
  readonly changedAt: number;
  readonly record: object;
}

function isOneAddress(host: string | undefined): boolean {
  return isHost(host) && isIP(host) !== 0 && host !== '0.0.0.0' && host !== '::';
}

function wholeSeconds(ms: number): number {
  return Math.ceil(ms / 1000);
}

export function describeInstance(
  settings: RegistrationSettings,
  port: number,
  boundTo: string | undefined,
  heartbeatInterval: number,
  changedAt: number,
): OwnInstance {
  const { secure = false, vipAddress = settings.app, healthCheckUrl, metadata } = settings;
  const ip = settings.ip ?? [settings.host, boundTo].find(isOneAddress) ?? localAddress();
  const host = settings.host ?? ip;
  const app = settings.app.toUpperCase();
  const withHost = (text: string): string => text.replaceAll(OWN_HOST, host);
  const id = withHost(settings.instanceId ?? `${host}:${settings.app}:${port}`);
  const origin = originOf(host, port, secure);
  const link = (url: string | undefined): string | undefined =>
    url && new URL(url.replaceAll(OWN_HOST, hostInUrl(host)), origin).href;
  const renewal = wholeSeconds(heartbeatInterval);
  const record = {
    instanceId: id,
    app,
    hostName: host,
    ipAddr: ip,
    status: 'UP',
    vipAddress,
    secureVipAddress: settings.secureVipAddress ?? vipAddress,
    port: { $: port, '@enabled': String(!secure) },
    securePort: { $: secure ? port : 443, '@enabled': String(secure) },
    homePageUrl: link(settings.homePageUrl) ?? `${origin}/`,
    healthCheckUrl: link(healthCheckUrl),
    secureHealthCheckUrl: link(
      settings.secureHealthCheckUrl ?? (secure ? healthCheckUrl : undefined),
    ),
    statusPageUrl: link(settings.statusPageUrl),
    dataCenterInfo: {
      '@class': 'com.netflix.appinfo.InstanceInfo$DefaultDataCenterInfo',
      name: 'MyOwn',
    },
    leaseInfo: {
      renewalIntervalInSecs: renewal,
      durationInSecs: wholeSeconds(settings.leaseDuration ?? 3000 * renewal),
    },
    metadata:
      metadata &&
      Object.fromEntries(Object.entries(metadata).map(([name, text]) => [name, withHost(text)])),
    lastDirtyTimestamp: String(changedAt),
  };
  return { app, id, origin, changedAt, record };
}
