#!/usr/bin/env bash
# Runs part of the suite against the lowest version of every peer, in a copy of the working tree.
# Set KEEP to a folder to work there and leave it behind. Arguments go to Vitest.
set -euo pipefail
project=$(cd "$(dirname "$0")/../../.." && pwd)
scratch=${KEEP:-$(mktemp -d)}
[[ ${KEEP:-} ]] || trap 'rm -rf "$scratch"' EXIT

mkdir -p "$scratch"
cd "$project"
git ls-files -z --cached --others --exclude-standard | tar --null --ignore-failed-read -cT - | tar -xC "$scratch"
cd "$scratch"
node test/install/lowest/pin.mjs
npm install --loglevel=error --ignore-scripts --legacy-peer-deps --prefer-offline
npm run --silent build:page
npx vitest run --config test/install/lowest/vitest.config.js "$@"
