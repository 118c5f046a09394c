import { equal } from 'node:assert/strict';
import { check } from './check.js';

equal(await check(), 'open');
