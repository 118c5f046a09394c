// Packages that the app may not have. A bundler lets a missing one pass only if its import stands
// directly inside `try`, so each has a function of its own.

function missing(name: string, cause: unknown): Error {
  return new Error(`${name} could not be loaded; run: npm install ${name}`, { cause });
}

export async function loadGraphql(): Promise<typeof import('graphql')> {
  try {
    return await import('graphql');
  } catch (error) {
    throw missing('graphql', error);
  }
}

export async function loadMicroservices(): Promise<typeof import('@nestjs/microservices')> {
  try {
    return await import('@nestjs/microservices');
  } catch (error) {
    throw missing('@nestjs/microservices', error);
  }
}

export async function loadWebsockets(): Promise<typeof import('@nestjs/websockets')> {
  try {
    return await import('@nestjs/websockets');
  } catch (error) {
    throw missing('@nestjs/websockets', error);
  }
}

export async function loadPromClient(): Promise<typeof import('prom-client')> {
  try {
    return await import('prom-client');
  } catch (error) {
    throw missing('prom-client', error);
  }
}
