import { Controller, Get, Inject, Injectable, Scope } from '@nestjs/common';
import { REQUEST } from '@nestjs/core';
import { remote, ResilientClient } from 'nestjs-breakwater';
import type { IncomingMessage } from 'node:http';
import { describe, expect, it } from 'vitest';
import { PLATFORMS, startApp } from '../support/app.js';
import { startUpstream, status } from './support.js';

describe.each(PLATFORMS)("a client's request-scoped fallback, on %s", (platform) => {
  it.each(['DEFAULT', 'REQUEST'] as const)(
    'has one instance for each request, under a controller of scope %s',
    async (scope) => {
      const upstream = await startUpstream(status(500));
      @Injectable({ scope: Scope.REQUEST })
      class Greetings {
        private calls = 0;
        constructor(@Inject(REQUEST) private readonly request: IncomingMessage) {}
        get() {
          return `${this.request.headers['accept-language']} ${++this.calls}`;
        }
      }
      @ResilientClient({ name: 'greeter', url: upstream.url, fallback: Greetings })
      class Greeter {
        @Get() get(): Promise<string> {
          return remote();
        }
      }
      @Controller({ scope: Scope[scope] })
      class Routes {
        constructor(private readonly greeter: Greeter) {}
        @Get() async get() {
          return [await this.greeter.get(), await this.greeter.get()];
        }
      }
      const { url } = await startApp(platform, {
        controllers: [Routes],
        providers: [Greeter, Greetings],
      });
      const greet = async (language: string) =>
        (await fetch(url, { headers: { 'accept-language': language } })).json();
      expect(await Promise.all([greet('de'), greet('fr')])).toEqual([
        ['de 1', 'de 2'],
        ['fr 1', 'fr 2'],
      ]);
    },
  );
});
