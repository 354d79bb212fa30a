#!/usr/bin/env bash
# Checks the Pythons of JetPack 6 (3.10, NumPy 1) and JetPack 7 (3.12, here with NumPy 2): that pip resolves the runtime
# dependencies for aarch64, and that the tests which need no torch pass. Both Pythons must be on PATH.
# Usage: tests/compatibility.sh [PYTEST ARGUMENTS]
set -euo pipefail
cd "$(dirname "$0")/.."

check() {
    local version=$1 numpy=$2 glibc_minor=$3 environment=.venv-$1 platforms=(--platform manylinux2014_aarch64)
    shift 3
    for minor in $(seq 17 "$glibc_minor"); do platforms+=(--platform "manylinux_2_${minor}_aarch64"); done
    "python$version" -m venv "$environment"
    "$environment/bin/pip" install --quiet --dry-run --ignore-installed --only-binary=:all: "${platforms[@]}" \
        --target "$environment/aarch64" "$numpy" '.[mavlink]'
    echo "Python $version, $numpy: resolved for aarch64"
    "$environment/bin/pip" install --quiet "$numpy" --editable '.[rtx,mavlink,dev]'
    "$environment/bin/pytest" -q --ignore=tests/training "$@"
}

check 3.10 'numpy<2' 35 "$@"
check 3.12 'numpy>=2' 39 "$@"
