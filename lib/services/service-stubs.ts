import { Injectable } from '@nestjs/common';
import type { Dispatcher } from 'undici';

/** What answers for a service in a test, by its name. Only the testing module fills it. */
@Injectable()
export class ServiceStubs extends Map<string, Pick<Dispatcher, 'dispatch'>> {}
