import { NestFactory } from '@nestjs/core';
import { ResilienceModule } from 'nestjs-breakwater';

void NestFactory.create(ResilienceModule.forRoot({ endpoints: { health: true } }));
