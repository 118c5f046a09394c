import { RequestMethod, VersioningType, type Type } from '@nestjs/common';
import {
  HOST_METADATA,
  MODULE_PATH,
  PATH_METADATA,
  VERSION_METADATA,
} from '@nestjs/common/constants.js';
import {
  MetadataScanner,
  type AbstractHttpAdapter,
  type ApplicationConfig,
  type ModulesContainer,
} from '@nestjs/core';
import { PathsExplorer } from '@nestjs/core/router/paths-explorer.js';
import { RoutePathFactory } from '@nestjs/core/router/route-path-factory.js';

/** One path of one handler, as Nest builds it. */
export interface AppRoute {
  readonly controller: Type;
  readonly handler: object;
  /** In upper case, or `ALL`. */
  readonly method: string;
  /** With the global prefix, the module's path and a URI version. */
  readonly path: string;
  /** Empty if it serves every host. */
  readonly hosts: readonly (string | RegExp)[];
  /** Those that a header or an extractor chooses between. Empty if it serves every version. */
  readonly versions: readonly (string | symbol)[];
}

function listOf<T>(value: T | T[] | undefined): T[] {
  return value === undefined ? [] : Array.isArray(value) ? value : [value];
}

/** The routes of every controller, in the order of their declaration. Nest keeps no such list. */
export function appRoutes(modules: ModulesContainer, config: ApplicationConfig): AppRoute[] {
  const explorer = new PathsExplorer(new MetadataScanner());
  const paths = new RoutePathFactory(config);
  const versioningOptions = config.getVersioning();
  const filtersByVersion = versioningOptions && versioningOptions.type !== VersioningType.URI;

  const routesOf = (controller: Type, module: Type): AppRoute[] => {
    const shared = {
      globalPrefix: config.getGlobalPrefix(),
      modulePath: (Reflect.getMetadata(MODULE_PATH + modules.applicationId, module) ??
        Reflect.getMetadata(MODULE_PATH, module)) as string | undefined,
      controllerVersion: (Reflect.getMetadata(VERSION_METADATA, controller) ??
        versioningOptions?.defaultVersion) as string | undefined,
      versioningOptions,
    };
    const hosts = listOf<string | RegExp>(Reflect.getMetadata(HOST_METADATA, controller) || []);
    const handlers = explorer.scanForPaths(Object.create(controller.prototype as object) as object);
    return listOf<string>(Reflect.getMetadata(PATH_METADATA, controller)).flatMap((ctrlPath) =>
      handlers.flatMap(({ path: methodPaths, requestMethod, targetCallback, version }) => {
        const metadata = { ...shared, ctrlPath, methodVersion: version as string | undefined };
        return methodPaths
          .flatMap((methodPath) => paths.create({ ...metadata, methodPath }, requestMethod))
          .map((path) => ({
            controller,
            handler: targetCallback,
            method: RequestMethod[requestMethod],
            path,
            hosts,
            versions: filtersByVersion ? listOf<string | symbol>(paths.getVersion(metadata)) : [],
          }));
      }),
    );
  };

  return [...modules.values()].flatMap(({ controllers, metatype: module }) =>
    [...controllers.values()].flatMap(({ metatype }) => routesOf(metatype as Type, module)),
  );
}

/** Whether the first route that matches wins, as on Express, and not the most specific. */
export function routesInOrder(config: ApplicationConfig, adapter: AbstractHttpAdapter): boolean {
  // Nest 11 has neither method.
  return (
    config.getRouteResolutionStrategy?.() !== 'specificity' &&
    ((adapter as { isRouteOrderSensitive?(): boolean }).isRouteOrderSensitive?.() ?? true)
  );
}
