# Sourced by the other scripts. `prepare [EXTRAS]` brings .venv up to date and sets $bin to its programs.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv="$root/.venv"

find_python() {
  for name in python3 python python3.14 python3.13 python3.12 python3.11; do
    if "$name" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      echo "$name"
      return
    fi
  done
  echo "Oxagen needs Python 3.11 or newer, and none is on PATH. Install one and run this again." >&2
  return 1
}

locate_programs() {
  bin="$venv/bin"
  if [ -d "$venv/Scripts" ]; then bin="$venv/Scripts"; fi
}

prepare() {
  local extras=${1:-} python wanted
  # The path is part of the stamp because a moved environment no longer works.
  wanted="$root $(cat "$root/pyproject.toml" "$root/constraints.txt" | cksum)"
  locate_programs
  if [ "$(cat "$venv/.ready-$extras" 2>/dev/null)" = "$wanted" ]; then return; fi

  echo "Installing into $venv (once; about a minute)..." >&2
  if ! "$bin/pip" --version >/dev/null 2>&1; then
    python=$(find_python)
    "$python" -m venv --clear "$venv" >&2
    locate_programs
  fi
  "$bin/python" -m pip install --quiet --no-compile --disable-pip-version-check \
    --constraint "$root/constraints.txt" --editable "$root${extras:+[$extras]}" >&2
  echo "$wanted" | tee "$venv/.ready-" >"$venv/.ready-$extras"
}
