// Stands in for @nestjs/platform-node, which begins with Nest 12. Its tests are left out.
export function NodeAdapter() {
  throw new Error('Nest 11 has no @nestjs/platform-node; leave this test out in vitest.config.js');
}
