// Copied into each app, whose compiler must find the types of every entry point.
export type { ResilienceModuleOptions } from 'nestjs-breakwater';
export type * as otel from 'nestjs-breakwater/otel';
export type { redisFleet } from 'nestjs-breakwater/redis';
export type { loadSpringConfig } from 'nestjs-breakwater/spring';
export type { ManualClock } from 'nestjs-breakwater/testing';
