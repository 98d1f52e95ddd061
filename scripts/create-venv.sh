#!/bin/sh
# Creates a virtual environment with the given Python, or else with the first that will do.
# If none will, says exactly what to install.
set -eu
venv=$1
chosen=${2:-}

fail() {
  printf '%s\n' "$@" >&2
  exit 1
}

version() {
  "$1" -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null
}

how_to_install() {
  if command -v brew >/dev/null; then
    echo "brew install python@3.12"
  elif command -v dnf >/dev/null; then
    echo "${sudo}dnf install python3.11"
  elif apt-cache show python3.11-venv 2>/dev/null | grep -q '^Package'; then
    echo "${sudo}apt-get update && ${sudo}apt-get install python3.11-venv"
  elif apt-cache show python3.12-venv 2>/dev/null | grep -q '^Package'; then
    echo "${sudo}apt-get update && ${sudo}apt-get install python3.12-venv"
  else
    echo "curl -LsSf https://astral.sh/uv/install.sh | sh && ~/.local/bin/uv python install 3.12"
  fi
}

sudo=$([ "$(id -u)" = 0 ] || echo "sudo ")
lacks_venv=
try() {
  "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || return 0
  if "$1" -c 'import ensurepip, venv' 2>/dev/null; then
    exec "$1" -m venv "$venv"
  fi
  lacks_venv=${lacks_venv:-$1}
}

if [ -n "$chosen" ]; then
  try "$chosen"
else
  for python in python3 python3.13 python3.12 python3.11 python ~/.local/bin/python3.12; do
    try "$python"
  done
fi

if [ -n "$lacks_venv" ]; then
  fail "$lacks_venv has no venv module. On Debian and Ubuntu, install it with:" \
    "  ${sudo}apt-get update && ${sudo}apt-get install python$(version "$lacks_venv")-venv" \
    "Then run make again."
fi
python=${chosen:-python3}
fail "Wakeful needs Python 3.11 or newer, and $python is $(version "$python" || echo missing). Install one with:" \
  "  $(how_to_install)" \
  "Then run make again. To name a Python that you have: make run PYTHON=/path/to/python"
