export { fromSpringConfig, loadSpringConfig, type SpringConfigOptions } from './spring-config.js';
