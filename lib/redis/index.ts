export { redisFleet, type RedisFleetOptions } from './redis-fleet.js';
