// The app's compiler must find the types of every entry point that needs no other package.
export type { ResilienceModuleOptions } from 'nestjs-breakwater';
export type { loadSpringConfig } from 'nestjs-breakwater/spring';
export type { ManualClock } from 'nestjs-breakwater/testing';
