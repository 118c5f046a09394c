#!/usr/bin/env bash
# Installs the package as users do, outside the checkout, and runs the README's first example.
# The git install takes the last commit, not the working tree.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
project=$(cd "$here/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$project"

npm pack --silent --pack-destination "$scratch" >/dev/null
tarball=$(echo "$scratch"/*.tgz)
npx publint run --strict "$tarball"
npx attw --quiet "$tarball" || npx attw "$tarball"

for major in 20 22 24; do npm install --silent --prefix "$scratch/node$major" "node@$major"; done

for app in nest12-esm nest11-cjs swc; do
  cp -r "$here/$app" "$scratch/$app"
  cd "$scratch/$app"
  cp "$here"/{check,subpaths}.ts src
  cp "$here/root-only.cjs" .
  awk '/^```/ && inside { exit } inside { print } /^```ts/ { inside = 1 }' "$project/README.md" >src/app.ts
  for source in "$tarball" "git+file://$project#$(git -C "$project" rev-parse HEAD)"; do
    echo "== $app, from ${source##*/}"
    rm -rf node_modules/nestjs-breakwater package-lock.json
    npm install --loglevel=error "nestjs-breakwater@$source"
    npm run --silent build
    for major in 20 22 24; do
      (
        export PATH="$scratch/node$major/node_modules/node/bin:$PATH"
        [[ $(node --version) == v$major.* ]]
        npm run --silent test
        node root-only.cjs
        echo "passed on Node $(node --version)"
      )
    done
  done
done
