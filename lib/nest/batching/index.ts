export { Batched, type BatchedOptions } from './batched.decorator.js';
