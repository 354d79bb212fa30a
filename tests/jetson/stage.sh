#!/usr/bin/env bash
# Makes ROOT, in which QEMU runs JetPack 6's Python, NumPy and OpenCV versions as an AGX Orin with 8 of 12 cores online.
# Usage: stage.sh ROOT UV
set -euo pipefail
root=$1 uv=$2
command -v qemu-aarch64-static >/dev/null || { apt-get update -qq && apt-get install -qq -y qemu-user-static >/dev/null; }
rm -rf "$root"
CONDA_OVERRIDE_GLIBC=2.35 micromamba create -q -y -p "$root" --platform linux-aarch64 -c conda-forge \
    python=3.10 sysroot_linux-aarch64=2.34 libstdcxx

# As build/install.sh asks, with the markers in setup.cfg evaluated for the Jetson.
install=("$uv" pip install -q --python-version 3.10 --python-platform aarch64-manylinux_2_34)
"${install[@]}" --target "$root/lib/python3.10/site-packages" 'numpy<2' 'opencv-python-headless==4.8.*' pytest hypothesis \
    -r setup.cfg --extra mavlink
"${install[@]}" --target "$root/faulty" --no-deps onnxruntime==1.23.2
ln -s "$PWD" "$root/lib/python3.10/site-packages/thermwatch"

# QEMU looks for each path under the sysroot first. An offline core keeps its cpufreq files.
sysroot=$root/aarch64-conda-linux-gnu/sysroot
cpus=$sysroot/sys/devices/system/cpu
mkdir -p "$sysroot/proc" "$cpus"
echo 0-11 | tee "$cpus/possible" >"$cpus/present"
echo 0-7 >"$cpus/online"
echo 8-11 >"$cpus/offline"
echo 255 >"$cpus/kernel_max"
for cpu in {0..11}; do
    mkdir -p "$cpus/cpu$cpu/cpufreq"
    echo 2201600 >"$cpus/cpu$cpu/cpufreq/cpuinfo_max_freq"
    echo 115200 >"$cpus/cpu$cpu/cpufreq/cpuinfo_min_freq"
    echo $((cpu < 8)) >"$cpus/cpu$cpu/online"
    ((cpu < 8)) || continue
    first=$((cpu / 4 * 4))
    mkdir "$cpus/cpu$cpu/topology"
    echo $((cpu / 4)) >"$cpus/cpu$cpu/topology/physical_package_id"
    echo $((cpu % 4)) >"$cpus/cpu$cpu/topology/core_id"
    echo "$first-$((first + 3))" | tee "$cpus/cpu$cpu/topology/"{core_siblings,package_cpus}_list >"$cpus/cpu$cpu/topology/cluster_cpus_list"
    printf '%s\t: %s\n' processor "$cpu" Features 'fp asimd aes pmull sha1 sha2 crc32 atomics fphp asimdhp asimdrdm asimddp' \
        'CPU implementer' 0x41 'CPU architecture' 8 'CPU variant' 0x0 'CPU part' 0xd42 'CPU revision' 1
    echo
done >"$sysroot/proc/cpuinfo"
