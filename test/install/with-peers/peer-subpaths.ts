export type * as otel from 'nestjs-breakwater/otel';
export type { redisFleet } from 'nestjs-breakwater/redis';
