// The generated module, with the README's first example added.
import { Module } from '@nestjs/common';
import { AppController } from './app.controller.js';
import { AppService } from './app.service.js';
import { AppModule as ReadmeModule } from './readme.js';

@Module({ imports: [ReadmeModule], controllers: [AppController], providers: [AppService] })
export class AppModule {}
