#!/usr/bin/env bash
# Checks the Python of JetPack 6 (3.10, NumPy 1) or of JetPack 7 (3.12, here with NumPy 2), which must be on PATH:
# that pip resolves the runtime dependencies for aarch64, and that the tests which need no torch pass.
set -euo pipefail
cd "$(dirname "$0")/.."

case ${1:-} in
3.10) numpy='numpy<2' glibc_minor=35 ;;
3.12) numpy='numpy>=2' glibc_minor=39 ;;
*) echo "Usage: $0 3.10|3.12 [PYTEST ARGUMENTS]" >&2 && exit 2 ;;
esac
environment=.venv-$1 platforms=(--platform manylinux2014_aarch64)
for minor in $(seq 17 "$glibc_minor"); do platforms+=(--platform "manylinux_2_${minor}_aarch64"); done

"python$1" -m venv "$environment"
"$environment/bin/pip" install --quiet --dry-run --ignore-installed --only-binary=:all: "${platforms[@]}" \
    --target "$environment/aarch64" "$numpy" '.[mavlink]'
echo "Python $1 with $numpy: resolved for aarch64."
"$environment/bin/pip" install --quiet --no-compile "$numpy" --editable '.[rtx,mavlink,dev]'
"$environment/bin/pytest" -q --ignore=tests/training "${@:2}"
