#!/usr/bin/env bash
# Installs the Oxagen that this action came with, and checks the records in $CHECK_PATH.
set -euo pipefail

source=$(cd "$GITHUB_ACTION_PATH/../../.." && pwd)
scratch=$(mktemp -d "$RUNNER_TEMP/oxagen.XXXXXX")

# -P keeps the current folder, which holds the pull request's files, off Python's import path.
"$CHECK_PYTHON" -P -m venv "$scratch/venv"
python="$scratch/venv/bin/python"
if [ -d "$scratch/venv/Scripts" ]; then python="$scratch/venv/Scripts/python"; fi
"$python" -P -m pip install --quiet --disable-pip-version-check --no-compile \
  --constraint "$source/constraints.txt" "$source"

arguments=(--format github)
base=${CHECK_BASE:-${GITHUB_BASE_REF:+refs/remotes/origin/$GITHUB_BASE_REF}}
if [ -n "$base" ]; then arguments+=("--base=$base"); fi
OXAGEN_HOME="$scratch/home" "$python" -P -m oxagen_cli steering check "${arguments[@]}" -- "${CHECK_PATH:-.}"
