#!/usr/bin/env bash
# Installs the package as users do, into apps that the Nest CLI generates outside the checkout.
# The git install takes the last commit, not the working tree.
# Set KEEP to an empty folder to work there and leave it behind.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
project=$(cd "$here/../.." && pwd)
scratch=${KEEP:-$(mktemp -d)}
[[ ${KEEP:-} ]] || trap 'rm -rf "$scratch"' EXIT
export npm_config_loglevel=error npm_config_prefer_offline=true NO_COLOR=1

step() { echo "== ${SECONDS}s: $*"; }

# on_node <major> <command>...
on_node() { PATH="$scratch/node$1/node_modules/node/bin:$PATH" "${@:2}"; }

# check <folder> [renamed]: runs each of the programs that check.mjs knows.
check() {
  local program
  for program in $programs; do node "$here/check.mjs" "$1/$program".*js "${@:2}"; done
}

# bundle <variant>...: the bundles run outside the app, where they find no node_modules.
bundle() {
  local variant out program files=()
  for program in $programs; do files+=("dist/$program.js"); done
  for variant; do
    step "$app: bundled with $variant"
    out=$(mktemp -d "$scratch/$app-$variant-XXX")
    node "$here/bundle.mjs" "$variant" "$out" "${files[@]}"
    if [[ $variant == *-minified ]]; then check "$out" renamed; else check "$out"; fi
  done
}

# The generated tsconfig has skipLibCheck, so `nest build` does not check our declarations.
check_declarations() {
  local errors
  errors=$(npx tsc -p tsconfig.build.json --noEmit --incremental false --skipLibCheck false) || true
  if grep -E '^(node_modules/nestjs-breakwater/|src/|error)' <<<"$errors"; then return 1; fi
}

# generate <Nest major> <option of nest new>...
generate() {
  step "$app: nest new"
  cd "$scratch"
  npm install --prefix "cli-$app" "@nestjs/cli@$1"
  "cli-$app/node_modules/.bin/nest" new "$app" --skip-git --skip-install -p npm "${@:2}" </dev/null >/dev/null
  cd "$app"
  npm install "$tarball"
}

alone() {
  step "$app: with no optional peer"
  programs='main needs-terminus'
  cp "$here"/alone/* src
  cp "$here/root-only.cjs" .
  awk '/^```/ && inside { exit } inside { print } /^```ts/ { inside = 1 }' "$project/README.md" >src/readme.ts
  # Jest does not take ./x.js for ./x.ts.
  [[ $app == nest12 ]] || sed -i -E "s/(from '\.\/.*)\.js'/\1'/" src/*.ts
  npm run --silent build
  check_declarations
  for major; do
    on_node "$major" npm run --silent test
    PRODUCTS_URL=http://127.0.0.1:1 on_node "$major" npm run --silent test:e2e
  done
  for major in 20 22 24; do
    on_node "$major" node root-only.cjs
    on_node "$major" check dist
  done
}

with_peers() {
  step "$app: with optional peers"
  programs=peers
  npm install "$@" axios prom-client ioredis @opentelemetry/api
  cp "$here"/with-peers/* src
  npm run --silent build
  check_declarations
  for major in 20 22 24; do on_node "$major" check dist; done
  bundle esbuild-keep-names esbuild-minified webpack
}

nest11() {
  generate 11
  alone 20 24
  bundle esbuild esbuild-minified webpack
  with_peers @nestjs/axios@4 @nestjs/terminus@11
  bundle webpack-minified

  step "$app: nest build --webpack"
  npx nest build --webpack
  programs=main check dist
}

nest12_cjs() {
  generate 12 --no-observe --skip-skills --type cjs
  alone 24

  step "$app: installed from git"
  rm -r node_modules/nestjs-breakwater
  npm install "nestjs-breakwater@git+file://$project#$(git -C "$project" rev-parse HEAD)"
  programs=main check dist
}

nest12() {
  generate 12 --no-observe --skip-skills
  # Its generated Vitest needs Node 22.
  alone 24
  bundle esbuild esbuild-minified webpack
  with_peers @nestjs/axios@12 @nestjs/terminus@12 @swc/cli @swc/core

  step "$app: built with SWC"
  npx nest build --builder swc
  programs='main peers' check dist

  step "$app: the tutorial"
  rm src/{readme,peers,needs-terminus}.ts
  node "$project/test/tutorial/follow.mjs"
}

step 'the package'
cd "$project"
npm pack --silent --pack-destination "$scratch" >/dev/null
tarball=$(echo "$scratch"/*.tgz)
for major in 20 22 24; do
  npm install --prefix "$scratch/node$major" "node@$major"
  [[ $(on_node "$major" node --version) == v$major.* ]]
done

# The apps run side by side, each with its own log.
declare -A pids
for app in nest11 nest12 nest12_cjs; do
  on_node 24 "$app" >"$scratch/$app.log" 2>&1 &
  pids[$app]=$!
done

failed=()
npx publint run --strict "$tarball" || failed+=(publint)
npx attw --quiet "$tarball" || npx attw "$tarball" || failed+=(attw)
for app in nest11 nest12 nest12_cjs; do
  wait "${pids[$app]}" || failed+=("$app")
  cat "$scratch/$app.log"
done
step "failed: ${failed[*]:-nothing}"
((${#failed[@]} == 0))
