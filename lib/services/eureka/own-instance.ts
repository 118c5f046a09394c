import { isIP } from 'node:net';
import type { RegistrationSettings } from './eureka-options.js';
import { isHost, localAddress, originOf } from './origin.js';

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
  const { secure = false, vipAddress = settings.app, healthCheckUrl, statusPageUrl } = settings;
  const ip = settings.ip ?? [settings.host, boundTo].find(isOneAddress) ?? localAddress();
  const host = settings.host ?? ip;
  const app = settings.app.toUpperCase();
  const id = settings.instanceId ?? `${host}:${settings.app}:${port}`;
  const origin = originOf(host, port, secure);
  const renewal = wholeSeconds(heartbeatInterval);
  const record = {
    instanceId: id,
    app,
    hostName: host,
    ipAddr: ip,
    status: 'UP',
    vipAddress,
    secureVipAddress: vipAddress,
    port: { $: port, '@enabled': String(!secure) },
    securePort: { $: secure ? port : 443, '@enabled': String(secure) },
    homePageUrl: `${origin}/`,
    healthCheckUrl: healthCheckUrl && new URL(healthCheckUrl, origin).href,
    statusPageUrl: statusPageUrl && new URL(statusPageUrl, origin).href,
    dataCenterInfo: {
      '@class': 'com.netflix.appinfo.InstanceInfo$DefaultDataCenterInfo',
      name: 'MyOwn',
    },
    leaseInfo: {
      renewalIntervalInSecs: renewal,
      durationInSecs: wholeSeconds(settings.leaseDuration ?? 3000 * renewal),
    },
    metadata: settings.metadata,
    lastDirtyTimestamp: String(changedAt),
  };
  return { app, id, origin, changedAt, record };
}
