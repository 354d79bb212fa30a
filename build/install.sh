#!/usr/bin/env bash
# Installs thermwatch on a Jetson as a service. Running it again upgrades, and keeps the configuration and the data.
set -euo pipefail

usage() {
    cat <<'TEXT'
Usage: sudo build/install.sh [--config FILE] [--size WxH] [--cpu] [--prefix DIR]

  --config FILE  The configuration to start from (build/patrol-boat.toml). An installed one is kept.
  --size WxH     The camera's frame size, which the engine is built for (640x512).
  --cpu          Use no GPU and build no engine. This also suits a Debian or Ubuntu computer that is no Jetson.
  --prefix DIR   Put everything under DIR and leave the system alone: no packages, user or running service.
TEXT
}

fail() {
    echo "$1" >&2
    exit 2
}

checkout=$(cd "$(dirname "$0")/.." && pwd)
example=$checkout/build/patrol-boat.toml size=640x512 gpu=true prefix=
python=${PYTHON:-/usr/bin/python3} # JetPack's TensorRT and OpenCV belong to the system's Python

while (($#)); do
    [[ $1 != --@(config|size|prefix) || -n ${2:-} ]] || fail "$1 needs a value. See --help."
    case $1 in
    --config) example=$2 && shift ;;
    --size) size=$2 && shift ;;
    --prefix) prefix=$(realpath -m -- "$2") && shift ;;
    --cpu) gpu=false ;;
    -h | --help) usage && exit ;;
    *) fail "Unknown option $1. See --help." ;;
    esac
    shift
done
[[ -f $example ]] || fail "There is no configuration $example."
[[ $size =~ ^[0-9]+x[0-9]+$ ]] || fail "--size must look like 640x512, not $size."
[[ $prefix =~ ^[A-Za-z0-9_./+-]*$ ]] || fail "--prefix may hold only letters, digits and _ . / + -"
[[ -n $prefix || $EUID == 0 ]] || fail "Run this with sudo, or try it out with --prefix DIR."

home=$prefix/opt/thermwatch
config=$prefix/etc/thermwatch/thermwatch.toml
unit=$prefix/etc/systemd/system/thermwatch.service
cache=$prefix/var/cache/thermwatch
scratch=$(mktemp -d) stopped=false
# An upgrade that fails must not leave the watch switched off.
trap 'rm -rf "$scratch"; ! $stopped || systemctl start --no-block thermwatch' EXIT
umask 022
export PATH=/usr/local/cuda/bin:$PATH PYTHONNOUSERSITE=1

check_jetpack() {
    local release=$prefix/etc/nv_tegra_release l4t
    [[ -f $release ]] || release=/etc/nv_tegra_release
    [[ -f $release ]] || fail "This is not a Jetson. Add --cpu to install without a GPU."
    l4t=$(sed -n '1s/^# R\([0-9]*\) .*REVISION: \([0-9]*\).*/\1.\2/p' "$release")
    [[ $l4t == @(36|38|39).* ]] || fail "Jetson Linux ${l4t:-?} is not JetPack 6 or 7. Flash one of those."
    [[ $l4t != 36.[0-3] ]] || fail "Jetson Linux $l4t is JetPack 6.0, whose TensorRT is too old. Flash 6.1 or later."
}

prepare_system() {
    local packages=(python3-venv python3-dev build-essential ffmpeg) # srt:// streams are read through ffmpeg
    if $gpu && ! { "$python" -c 'import cv2, tensorrt' 2>/dev/null && command -v nvcc >/dev/null; }; then
        packages+=(nvidia-jetpack)
    fi
    apt-get update
    apt-get install -y "${packages[@]}"
    groupadd --system --force render
    id thermwatch &>/dev/null ||
        useradd --system --user-group --home-dir /var/lib/thermwatch --shell /usr/sbin/nologin thermwatch
    if systemctl is-enabled --quiet thermwatch 2>/dev/null; then
        systemctl stop thermwatch
        stopped=true
    fi
}

install_package() {
    local extras=mavlink numpy=numpy
    $gpu && extras+=,cuda
    # JetPack's OpenCV imports only with the major version of NumPy that it was built against.
    if "$python" -c 'import numpy, sys; sys.exit(not numpy.__version__.startswith("1."))' 2>/dev/null; then
        numpy='numpy<2'
    fi
    "$python" -m venv --system-site-packages "$home"
    # Built from a copy, so that the checkout gets no files of root's and the package none from an earlier build.
    tar -C "$checkout" --exclude='./.*' --exclude=./out --exclude='*.egg-info' -c . | tar -C "$scratch" -x
    "$home/bin/pip" install --quiet "$numpy" "${scratch}[$extras]"
    # On a Jetson the package counts on JetPack's OpenCV, which --cpu does not install.
    "$home/bin/python" -c 'import cv2' 2>/dev/null || "$home/bin/pip" install --quiet "$numpy" opencv-python-headless
}

install_files() {
    local paths="s#\([= \"]\)\(/opt/thermwatch\|/etc/thermwatch\|/var/lib\|/var/cache\)#\1$prefix\2#g"
    mkdir -p "${config%/*}" "${unit%/*}" "$cache"
    sed "$paths" "$checkout/build/thermwatch.service" >"$unit"
    if [[ -e $config ]]; then
        echo "Keeping $config."
    else
        $gpu || paths='/^model = .*default\.engine"/s/.*/backend = "cpu"/;'$paths
        (umask 027 && sed "$paths" "$example" >"$config") # it may hold the web token and a camera's password
    fi
    "$home/bin/python" - "$config" <<'PYTHON' || exit 2
import sys
from thermwatch.common.errors import InputError
from thermwatch.runtime import load_settings
try:
    load_settings(sys.argv[1])
except InputError as error:
    sys.exit(str(error))
PYTHON
}

# Runs thermwatch as the service will run: with its user, groups, environment and sandbox.
as_service() {
    local settings=() variables=()
    if [[ -n $prefix ]]; then
        read -ra variables <<<"$(sed -n 's/^Environment=//p' "$unit" | xargs)"
        env "${variables[@]}" "$home/bin/thermwatch" "$@"
    else
        mapfile -t settings < <(sed -nE '/^\[Service]/,/^\[Install]/{/^(Type|Exec|Restart|Timeout|Watchdog)/d;s/^\w+=/--property=&/p}' "$unit")
        systemd-run --quiet --wait --pipe --collect "${settings[@]}" "$home/bin/thermwatch" "$@"
    fi
}

# This proves the installation, and compiles now what the first start aboard would otherwise wait for.
build_and_try() {
    local trial=$cache/trial
    if $gpu; then
        XDG_CACHE_HOME=${cache%/*} NUMBA_CACHE_DIR=$cache/numba \
            "$home/bin/thermwatch" build-engine default --precision fp16 --size "$size" --out "$home/default.engine"
    fi
    if [[ -z $prefix ]]; then
        chgrp thermwatch "$config"
        chown -R thermwatch: "$cache"
    fi
    if $gpu; then
        as_service doctor
        as_service simulate --count 3 --size "$size" --out "$trial"
        as_service run "$trial/images" --kelvin-per-count 0.01 --model "$home/default.engine"
        rm -r "$trial"
    fi
    as_service run demo --backend cpu
}

start_service() {
    systemctl daemon-reload
    systemctl enable thermwatch
    systemctl restart --no-block thermwatch
}

[[ ${BASH_SOURCE[0]} == "$0" ]] || return 0 # the tests call single steps
! $gpu || check_jetpack
[[ -n $prefix ]] || prepare_system
install_package
install_files
build_and_try
[[ -n $prefix ]] || start_service
sync # the power may go at any moment
echo "Installed. Name your camera and port in $config, then: sudo systemctl restart thermwatch"
