// Keeps 50 GETs in flight through one contender.
import { startApp } from './app.js';
import { HttpModule, HttpService } from '@nestjs/axios';
import axios from 'axios';
import { ResilienceService } from 'nestjs-breakwater';
import CircuitBreaker from 'opossum';
import { firstValueFrom } from 'rxjs';
import { callsPerSecond, programInput } from '../harness.js';

const getter = (http: HttpService, url: string) => async () =>
  (await firstValueFrom(http.get(url, {}))).data;

const contenders = {
  async createFetch(url: string) {
    const fetch = (await startApp(url))
      .get(ResilienceService)
      .createFetch({ key: 'shop', timeout: 10_000 });
    return async () => (await fetch('http://shop/items')).json();
  },
  async fetchInOpossum(url: string) {
    const options = { timeout: 10_000, capacity: 256, rollingPercentilesEnabled: false };
    const breaker = new CircuitBreaker(async () => (await fetch(`${url}/items`)).json(), options);
    return () => breaker.fire();
  },
  async httpByName(url: string) {
    const app = await startApp(url, { imports: [HttpModule.register({ proxy: false })] });
    return getter(app.get(HttpService), 'http://shop/items');
  },
  /** The library is not in its path. */
  async httpByAddress(url: string) {
    return getter(new HttpService(axios.create({ proxy: false })), `${url}/items`);
  },
};

export interface CallerInput {
  contender: keyof typeof contenders;
  url: string;
}

const { contender, url } = programInput<CallerInput>();
process.send!(
  await callsPerSecond(await contenders[contender](url), 50, { warmUp: 2500, measure: 1500 }),
);
