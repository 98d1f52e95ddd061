#!/bin/sh
# Writes the Python package for protos/ under the given folder. Needs the dev tools on PATH.
set -eu
out=$1
rm -rf "$out/wakeful_protos"
python -m grpc_tools.protoc -I protos --python_out="$out" --mypy_out="quiet:$out" \
  $(find protos -name '*.proto')
python -m grpc_tools.protoc -I protos --grpc_python_out="$out" --mypy_grpc_out="quiet:$out" \
  $(grep -rl '^service ' protos)
find "$out/wakeful_protos" -type d -exec sh -c 'touch "$1/__init__.py"' _ {} \;
touch "$out/wakeful_protos/py.typed"
