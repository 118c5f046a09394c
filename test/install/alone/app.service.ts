// The generated service, which the generated unit test loads, with a protected method added.
import { Injectable } from '@nestjs/common';
import { Resilient } from 'nestjs-breakwater';

@Injectable()
export class AppService {
  getHello(): string {
    return 'Hello World!';
  }

  @Resilient({ fallback: () => 'too slow' })
  hang(): Promise<string> {
    return new Promise(() => {});
  }
}
