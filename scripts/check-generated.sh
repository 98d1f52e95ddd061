#!/bin/sh
# Fails if lib/wakeful_protos is not what protos/ generates. Needs the dev tools on PATH.
set -eu
fresh=$(mktemp -d)
trap 'rm -rf "$fresh"' EXIT
sh scripts/generate.sh "$fresh"
if ! diff -rq -x __pycache__ "$fresh/wakeful_protos" lib/wakeful_protos; then
  echo "The generated code is out of date. Run: make generate" >&2
  exit 1
fi
