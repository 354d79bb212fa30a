#!/usr/bin/env bash
# Installs a peer program: install.sh signalk FOLDER, or install.sh opencpn FOLDER. It needs root on Debian 12.
set -euo pipefail
peer=$1 folder=$2
mkdir -p "$folder"

debian() { DEBIAN_FRONTEND=noninteractive apt-get "${sources[@]}" -qq -y "$@" >/dev/null; }
sources=()
command -v ip >/dev/null || { debian update && debian install --no-install-recommends iproute2; }

case $peer in
signalk)
    micromamba create -q -y -p "$folder/node" -c conda-forge nodejs=22
    PATH="$folder/node/bin:$PATH" npm install --loglevel=error --no-audit --no-fund --ignore-scripts --omit=optional \
        --prefix "$folder" signalk-server@2.23.0
    ;;
opencpn)
    # Backports are named for this one installation, so the machine's own list of sources stays as it is.
    mkdir -p "$folder/lists/partial"
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Release: bookworm' | head -1)
    printf 'deb %s %s main\n' "$mirror" bookworm "$mirror" bookworm-updates "$mirror" bookworm-backports \
        "${mirror%/}-security" bookworm-security >"$folder/sources.list"
    sources=(-o "Dir::Etc::SourceList=$folder/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$folder/lists")
    debian update
    debian install --no-install-recommends opencpn/bookworm-backports opencpn-data/bookworm-backports xvfb
    ;;
esac
