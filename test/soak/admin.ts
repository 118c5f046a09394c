import { send } from './http.js';
import { PRODUCT_ROUTES } from './routes.js';
import type { System } from './system.js';

export function admin({ url }: System, action: string, json: object) {
  return send(`${url}/resilience/admin/${action}`, { json });
}

/** Does the same to every command that needs the product service. */
export async function adminAll(system: System, action: string, body?: object) {
  for (const key of Object.keys(PRODUCT_ROUTES)) {
    const reply = await admin(system, action, { key, ...body });
    if (reply.status !== 200) throw new Error(`Could not ${action} ${key}: ${reply.body}`);
  }
}
